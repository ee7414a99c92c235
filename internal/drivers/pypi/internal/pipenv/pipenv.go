// Package pipenv reads and pins Pipfile.lock. Pipenv installs the file that
// the lock gives a package, so the Pipfile and its hash stay.
package pipenv

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/internal/pinning"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/locks"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

const tool, lockfile = "pipenv", "Pipfile.lock"

// Format returns the format.
func Format() locks.Format {
	return locks.New(pinning.Format{
		Tool: tool, File: lockfile, Relock: "pipenv lock", Load: load,
		Codes: pinning.Codes{
			Unparseable: codes.PyPIPipenvLockParseFailed,
			Vendored: pinning.Refusals{
				OwnSource: codes.PyPIPipenvSourceAlreadyExists, NotLocked: codes.PyPIPipenvLockPackageMissing,
				BadLocation: codes.PyPIPipenvInvalidArtifact, NoDigest: codes.PyPIPipenvMissingSHA256,
			},
			Hosted: pinning.Refusals{
				OwnSource: codes.RedirectPipenvEntryNotFound, NotLocked: codes.RedirectPipenvEntryNotFound,
				BadLocation: codes.RedirectPipenvInvalidURL, NoDigest: codes.RedirectPipenvMissingSHA256,
			},
		},
	}, codes.RedirectPipenvPlatformLocked)
}

type lock struct{ pinning.Lock }

func load(p ecosystems.Project) (pinning.Editor, error) {
	text, err := jsonedit.Read(p.Disk, lockfile)
	if err != nil {
		return nil, err
	}
	file := &pinning.File{Name: lockfile, Text: text}
	l := &lock{pinning.Lock{Files: []*pinning.File{file}}}
	// Besides default and develop, a Pipfile may name any number of categories.
	for category, entries := range jsonedit.Members(text) {
		for name, entry := range jsonedit.Members(entries.Raw) {
			if category != "_meta" && entry.IsObject() {
				s := pinning.Site{In: file, Start: entries.Index + entry.Index, Text: entry.Raw}
				s.File, s.Key = lockfile, category+":"+name
				describe(&s, name, entry.Map())
				l.Sites = append(l.Sites, s)
			}
		}
	}
	if spec := jsonedit.Get(text, "_meta", "pipfile-spec").Raw; spec != "6" {
		l.Unsupported = pinning.Unsupported(codes.PyPIPipenvSpecUnsupported, lockfile, spec, "6")
	}
	return l, nil
}

func describe(s *pinning.Site, name string, entry map[string]gjson.Result) {
	s.Package = pep.Package(name, pep.Exact(entry["version"].Str))
	for _, hash := range entry["hashes"].Array() {
		locks.List(s, pinning.Archive{Digest: hash.Str})
	}
	if location := cmp.Or(entry["file"].Str, entry["path"].Str); location != "" {
		locks.Locate(s, location)
	} else if cmp.Or(entry["git"].Str, entry["hg"].Str, entry["svn"].Str, entry["bzr"].Str) != "" {
		s.Origin = ecosystems.Foreign
	}
}

func (*lock) Pinned(s pinning.Site, pin pinning.Target) (string, ecosystems.Edit, error) {
	kind, location := "pipenv_lock_entry", "./"+pin.Location
	if pin.Mode == ecosystems.Hosted {
		// Pipenv may leave a file's hashes out, but pip checks one in its URL.
		kind, location = "redirect_"+kind, pin.Location+"#sha256="+pin.Digests.SHA256
	}
	text := withSource(s.Text, `{"file":`+jsonedit.Quote(location)+`,"hashes":[`+jsonedit.Quote(locks.Digest(pin.Pin))+`]}`)
	return text, ecosystems.Edit{Kind: kind, Action: "rewritten", Key: s.Key, Original: json.RawMessage(s.Text), New: json.RawMessage(text)}, nil
}

func (*lock) Restored(s pinning.Site, original json.RawMessage) (string, error) {
	return withSource(s.Text, cmp.Or(string(original), `{"version":`+jsonedit.Quote("=="+s.Package.Version)+`}`)), nil
}

// withSource gives an entry the members of another that say where the package
// comes from. Keys are sorted, as Pipenv writes them, and spaced as they were.
func withSource(entry, other string) string {
	values := map[string]string{}
	for key, value := range jsonedit.Members(entry) {
		values[key] = value.Raw
	}
	for _, key := range []string{"file", "path", "hashes", "index", "version"} {
		value := jsonedit.Get(other, key)
		switch {
		case !value.Exists():
			delete(values, key)
		case value.IsArray():
			var items []string
			for _, item := range value.Array() {
				items = append(items, item.Raw)
			}
			values[key] = spacedLike(cmp.Or(values[key], "[]"), items, entry)
		default:
			values[key] = value.Raw
		}
	}
	var members []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		members = append(members, jsonedit.Quote(key)+":"+blank(entry)+values[key])
	}
	return spacedLike(entry, members, entry)
}

// spacedLike puts items in place of what the brackets of model hold.
func spacedLike(model string, items []string, entry string) string {
	const space = " \t\r\n"
	inner := model[1 : len(model)-1]
	lead := inner[:len(inner)-len(strings.TrimLeft(inner, space))]
	tail := inner[len(strings.TrimRight(inner, space)):]
	return model[:1] + lead + strings.Join(items, ","+cmp.Or(lead, blank(entry))) + tail + model[len(model)-1:]
}

// blank returns what follows a separator within a line of entry.
func blank(entry string) string {
	if strings.Contains(entry, `": `) {
		return " "
	}
	return ""
}

func (l *lock) Wire(d *ecosystems.Draft, pins []pinning.Target) error {
	for _, pin := range pins {
		pin.Warn(diag.New(codes.VendorIntegrityUnverified, "Pipenv does not check the hash of the vendored wheel of %s", pin.Package).
			Fix("run `socket-patch vendor --check` in CI"))
		sections := []string{}
		for _, e := range *d.Ledger.Edits(pin.Pin) {
			category, _, _ := strings.Cut(e.Key, ":")
			sections = append(sections, category)
		}
		pinning.Describe(d, pin.Pin, tool, map[string][]string{"sections": sections})
	}
	return nil
}
