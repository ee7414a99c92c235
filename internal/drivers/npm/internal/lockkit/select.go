package lockkit

import (
	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
)

// Codes are those that Select gives. In hosted mode each format has its own.
type Codes struct {
	NotFound string
	// MissingSHA512 is "" if the lock needs no such digest.
	MissingSHA512 string
	// These are for an entry that has to stay as it is.
	Bundled, Local, Foreign string
}

func (c Codes) in(mode ecosystems.Origin) Codes {
	if mode == ecosystems.Hosted {
		return c
	}
	vendored := Codes{
		NotFound: codes.VendorLockEntryNotFound,
		Bundled:  codes.VendorBundledInstanceSkipped,
		Local:    codes.VendorLinkEntrySkipped,
		Foreign:  codes.VendorForeignEntrySkipped,
	}
	if c.MissingSHA512 != "" {
		vendored.MissingSHA512 = codes.VendorMissingSHA512
	}
	return vendored
}

// ByMode returns one of two codes, or of two kinds of edit.
func ByMode(mode ecosystems.Origin, hosted, vendored string) string {
	if mode == ecosystems.Hosted {
		return hosted
	}
	return vendored
}

// Pinnable reports whether a pin may replace e.
func Pinnable(e ecosystems.Entry) bool { return e.Origin == ecosystems.Registry || IsPin(e) }

// A Selection is the pins that a lock takes.
type Selection map[Release]*ecosystems.Pin

// For returns the pin of a release, or nil.
func (s Selection) For(pkg ecosystems.Package) *ecosystems.Pin { return s[ReleaseOf(pkg)] }

// Refuse takes a pin out of the selection.
func (s Selection) Refuse(pin *ecosystems.Pin, problem *ecosystems.Problem) {
	pin.Refuse(problem)
	delete(s, ReleaseOf(pin.Package))
}

// Select returns the pins that a Pinnable entry of file can take. It warns of
// each matching entry that has to stay, and refuses the other pins.
func Select(pins []*ecosystems.Pin, entries []ecosystems.Entry, file string, hosted Codes) Selection {
	byRelease := index.By(entries, func(e ecosystems.Entry) Release { return ReleaseOf(e.Package) })
	selected := Selection{}
	for _, pin := range pins {
		own, matching := hosted.in(pin.Mode), byRelease[ReleaseOf(pin.Package)]
		found := false
		for _, e := range matching {
			if Pinnable(e) {
				found = true
			} else {
				pin.Warn(skipped(e, own))
			}
		}
		switch {
		case !found:
			code := ByMode(pin.Mode, own.NotFound, whyNotVendored(matching))
			pin.Refuse(diag.New(code, "%s does not get %s from a registry", file, pin.Package).
				Fix("if it should, install again to update the lock"))
		case pin.Digests.SHA512 == "" && own.MissingSHA512 != "":
			pin.Refuse(diag.New(own.MissingSHA512, "the patch service gave no sha512 for %s", pin.Package).
				Fix("use --mode vendored"))
		default:
			selected[ReleaseOf(pin.Package)] = pin
		}
	}
	return selected
}

// whyNotVendored returns the code for a release with no Pinnable entry.
func whyNotVendored(entries []ecosystems.Entry) string {
	code := codes.VendorLockEntryNotFound
	for _, e := range entries {
		if e.Origin == ecosystems.Local {
			return codes.VendorWorkspaceMember
		}
		code = codes.VendorLockEntryNotRewritable
	}
	return code
}

func skipped(e ecosystems.Entry, own Codes) *ecosystems.Problem {
	switch e.Origin {
	case ecosystems.Bundled:
		return diag.New(own.Bundled,
			"%s at %s in %s comes inside another package's archive and stays unpatched", e.Package, e.Key, e.File).
			Fix("patch it in place with --mode agent")
	case ecosystems.Local:
		return diag.New(own.Local, "%s at %s in %s is your own source and is left alone", e.Package, e.Key, e.File)
	}
	return diag.New(own.Foreign,
		"%s at %s in %s comes from a repository, URL or archive of your choice and stays unpatched",
		e.Package, e.Key, e.File).Fix("fix it there, or depend on the registry's release")
}
