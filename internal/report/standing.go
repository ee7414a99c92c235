package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/reconcile"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/internal/verdict"
)

// A Standing is how a command has left the patches that are not in effect.
type Standing struct {
	NotInEffect []Gap `json:"notInEffect,omitempty"`
	// AwaitingInstall are pinned rightly, and their installed copies are older.
	AwaitingInstall []Gap `json:"awaitingInstall,omitempty"`
}

// A Gap is a patch that does not protect the project, or is not known to.
type Gap struct {
	Project string `json:"project,omitempty"`
	PURL    string `json:"purl"`
	UUID    string `json:"uuid"`
	Code    string `json:"code"`
	Detail  string `json:"detail"`
	Unknown bool   `json:"unknown,omitempty"`
}

func newGap(purl, uuid string, why error) Gap {
	return Gap{PURL: purl, UUID: uuid, Code: diag.Code(why, codes.NotInEffect), Detail: why.Error()}
}

// NewStanding sums up the verdicts on a project's patches, and the outcomes of
// those that the command was offered and could not take in.
func NewStanding(drivers driver.Set, verdicts []verdict.Verdict, outcomes []*reconcile.Outcome) (s Standing) {
	// A pin is lifted so that the next install can bring another version.
	lifted := map[driver.Key]bool{}
	for _, o := range outcomes {
		if o.Pin == reconcile.Lifted && o.Err == nil {
			lifted[drivers.Key(survey.PackageOf(o.Patch.PURL))] = true
		}
	}
	judged := map[driver.Key]verdict.Verdict{}
	for _, v := range verdicts {
		judged[drivers.Key(v.Package)] = v
		if v.Passes() {
			continue
		}
		gap := newGap(v.PURL, v.UUID, v.Problem())
		gap.Unknown = v.Result == verdict.Unknown
		awaitsLock := lifted[drivers.Key(v.Package)] || gap.Code == codes.NativeInstallNeeded
		if awaitsLock || v.Mode != driver.Agent && v.Committed() == nil && !gap.Unknown {
			s.AwaitingInstall = append(s.AwaitingInstall, gap)
		} else {
			s.NotInEffect = append(s.NotInEffect, gap)
		}
	}
	for _, o := range outcomes {
		v := judged[drivers.Key(survey.PackageOf(o.Patch.PURL))]
		if why := missed(o); why != nil && !strings.EqualFold(v.UUID, o.Patch.UUID) {
			s.NotInEffect = append(s.NotInEffect, newGap(o.Patch.PURL, o.Patch.UUID, why))
		}
	}
	return s
}

// missed returns why a patch that was to be taken in was not, or nil.
func missed(o *reconcile.Outcome) error {
	pinning := o.Pin == reconcile.PinVendored || o.Pin == reconcile.PinHosted || o.Pin == reconcile.PinNative
	switch {
	case !pinning && o.Files != reconcile.Patched && o.Record != reconcile.Save:
		return nil
	case o.Err != nil:
		return o.Err
	case o.Skip == nil, o.Skip.Code == codes.AlreadyPatched, o.Skip.Code == codes.FirstPartySource:
		return nil
	}
	return o.Skip
}

// Unjudged is the standing of a project that could not be read again.
func Unjudged(why error) Standing {
	gap := newGap("", "", why)
	gap.Unknown = true
	return Standing{NotInEffect: []Gap{gap}}
}

// Include adds another project's gaps.
func (s *Standing) Include(project string, other Standing) {
	in := func(gaps []Gap) []Gap {
		gaps = slices.Clone(gaps)
		for i := range gaps {
			gaps[i].Project = project
		}
		return gaps
	}
	s.NotInEffect = append(s.NotInEffect, in(other.NotInEffect)...)
	s.AwaitingInstall = append(s.AwaitingInstall, in(other.AwaitingInstall)...)
}

// print writes one line, which is the command's last, if there is any gap.
func (s Standing) print(p *Printer, dryRun bool) {
	var sure, unknown []Gap
	for _, gap := range s.NotInEffect {
		if gap.Unknown {
			unknown = append(unknown, gap)
		} else {
			sure = append(sure, gap)
		}
	}
	var sentences []string
	say := func(gaps []Gap, state string) {
		if len(gaps) == 0 {
			return
		}
		verb := " are "
		if len(gaps) == 1 {
			verb = " is "
		}
		claim := tense(dryRun, verb+"not ", " would not be ") + state
		sentences = append(sentences, Count(len(gaps), "patch")+claim+": "+brief(nameGaps(gaps))+".")
	}
	say(sure, "in effect")
	say(unknown, "known to be in effect")
	say(s.AwaitingInstall, "in effect until the next install")
	if len(sentences) > 0 {
		p.Say("%s", strings.Join(sentences, " "))
	}
}

func nameGaps(gaps []Gap) (names []string) {
	for _, gap := range gaps {
		release, _, _ := strings.Cut(gap.PURL, "?")
		name := cmp.Or(release, gap.Detail)
		if gap.Project != "" {
			name += " in " + gap.Project
		}
		names = append(names, name)
	}
	return names
}
