package lock

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/composer/internal/release"
	"github.com/socketpatch/socket-patch/internal/drivers/internal/pinning"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// Choose implements pinning.Chooser.
func (e *editor) Choose(_ *ecosystems.Draft, t pinning.Target, sites []pinning.Site) (
	[]pinning.Site, *ecosystems.Problem,
) {
	if others := e.AnyVersion(t.Package); len(sites) == 0 && len(others) > 0 && t.Mode == ecosystems.Hosted {
		return nil, diag.New(codes.RedirectComposerVersionMismatch, "%s has %s, but the patch is for %s",
			others[0].File, others[0].Package, t.Package.Version).Fix("scan again")
	}
	for _, s := range sites {
		repositories := jsonedit.Get(e.manifests[s.File], "repositories")
		switch {
		case gjson.Get(s.Text, "type").Str == "metapackage":
			return nil, diag.New(codes.RedirectComposerNoDist, "%s is a metapackage, and has no files", s.Package).
				Fix("patch the package that has them")
		case release.IsBranch(s.Package.Version):
			return nil, diag.New(codes.ComposerBranchUnpinnable,
				"%s is a branch, and a pin would keep `composer update` from following it", s.Package).
				Fix("use --mode agent, or require a release")
		case repositories.Exists() && repositories.Type != gjson.JSON:
			return nil, diag.New(codes.RedirectComposerLockMalformed,
				`"repositories" in %s is neither a list nor an object`, manifestOf(s.File)).Fix("mend it")
		}
	}
	return sites, nil
}

// Pinned implements pinning.Editor.
func (*editor) Pinned(s pinning.Site, t pinning.Target) (string, ecosystems.Edit, error) {
	dist := fmt.Sprintf(`{"type":%q,"url":%s,"reference":%s`,
		distType(t.Mode), jsonedit.Quote(t.Location), jsonedit.Quote(t.UUID))
	kind := release.Type + "_lock_entry"
	if t.Mode == ecosystems.Hosted {
		dist += `,"shasum":` + jsonedit.Quote(strings.ToLower(t.Digests.SHA1))
		kind = "redirect_" + kind
	}
	// The old transport options are the registry's, and may hold its credentials.
	text := jsonedit.Delete(jsonedit.Delete(s.Text, "source"), "transport-options")
	text = jsonedit.Insert(text, "dist", dist+"}", "version")
	if t.Mode == ecosystems.Vendored {
		text = jsonedit.Insert(text, "transport-options", `{"symlink":false}`, "dist")
	}
	return text, pinning.TextEdit(kind, s.Key, s.Text, text), nil
}

// Restored implements pinning.Editor. The original is the entry's text or, from
// the reference client, the entry itself or the text of its dist. Whatever s lacks
// of it comes back, including what `composer update` has dropped.
func (*editor) Restored(s pinning.Site, original json.RawMessage) (string, error) {
	was := pinning.Text(original)
	switch {
	case was == "":
		was = string(original)
	case strings.HasPrefix(was, `"dist"`):
		return jsonedit.Insert(s.Text, "dist", compact(jsonedit.Get("{"+was+"}", "dist")), "version"), nil
	}
	text := jsonedit.Delete(jsonedit.Delete(s.Text, "dist"), "transport-options")
	defined := define(jsonedit.Get(was)).Raw
	previous := "version"
	for key, value := range jsonedit.Members(was) {
		now := jsonedit.Get(text, key)
		tidiedByUs := jsonedit.Equal(now, jsonedit.Get(defined, key)) && !jsonedit.Equal(now, value)
		if !now.Exists() || tidiedByUs {
			text = jsonedit.Insert(text, key, compact(value), previous)
		}
		previous = key
	}
	return text, nil
}

func compact(value gjson.Result) string { return value.Get("@ugly").Raw }

// HasDigests implements pinning.DigestFinder. Most entries never had one;
// warnOfLostOriginals tells of what matters, which is the address.
func (*editor) HasDigests(string) bool { return true }

func warnOfLostOriginals(l *pinning.Lock, pins []*ecosystems.Pin) {
	leadsNowhere := func(s pinning.Site) bool { return s.Location == "" && !gjson.Get(s.Text, "source").Exists() }
	for _, pin := range pins {
		if slices.ContainsFunc(l.Release(pin.Package), leadsNowhere) {
			pin.Warn(diag.New(ecosystems.OriginalUnknown,
				"no ledger holds the registry's address for %s, so Composer cannot install it", pin.Package).
				Fix("run `composer update --lock`, or restore the entry from version control"))
		}
	}
}
