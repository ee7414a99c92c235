package uv

import (
	"bytes"
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/internal/pinning"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/locks"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

const header = "[[package]]\n"

func (l *lock) Pinned(s pinning.Site, t pinning.Target) (string, ecosystems.Edit, error) {
	section := pinning.Open(lockfile, s.Text)
	switch {
	case t.Mode == ecosystems.Vendored && l.needsLinks(t):
		linkSection(section, t)
		return section.Edit(tool, s, t)
	case t.Mode == ecosystems.Vendored:
		l.vendor(section, t.Pin)
		return section.Edit(tool, s, t)
	}
	// The ledger has the text from the source up to the next package.
	from := section.Get(pinning.At("source")...).KeyStart
	rest := s.In.Text[s.Start+len(s.Text):]
	gap := rest[:len(rest)-len(strings.TrimLeft(rest, "\r\n"))]
	host(section, t)
	changed := section.Text[min(from, len(section.Text)):]
	edit := pinning.TextEdit("redirect_uv_lock_wheel", s.Key+"@"+s.Package.Version, s.Text[from:]+gap, changed+gap)
	return section.Text, edit, section.Err
}

// host points every archive at the patch, since uv takes whichever fits best.
func host(section pinning.Section, t pinning.Target) {
	var wheels []string
	for _, pin := range t.All {
		wheels = append(wheels, archive("url", pin.Location, pin))
	}
	isWheel := pep.IsWheel(t.Location)
	switch {
	case len(wheels) > 1:
		section.Delete(pinning.At("sdist")...)
	case !isWheel || section.Get(pinning.At("sdist")...) != nil:
		section.Set(wheels[0], pinning.At("sdist")...)
	}
	if isWheel {
		section.Set(list(wheels...), pinning.At("wheels")...)
	} else {
		section.Delete(pinning.At("wheels")...)
	}
}

func archive(field, value string, pin *ecosystems.Pin) string {
	return "{ " + field + " = " + tomledit.Quote(value) + ", hash = " + tomledit.Quote(locks.Digest(pin)) + " }"
}

func (l *lock) vendor(section pinning.Section, pin *ecosystems.Pin) {
	section.Set("{ path = "+tomledit.Quote(pin.Location)+" }", pinning.At("source")...)
	section.Set(list(archive("filename", path.Base(pin.Location), pin)), pinning.At("wheels")...)
	section.Delete(pinning.At("sdist")...)

	// uv holds the lock of a local wheel against the wheel's own metadata.
	var requires, extras []string
	for name, value := range pep.Headers(bytes.NewReader(metadata(pin.Artifact.Files))) {
		if r, ok := pep.ParseRequirement(value); ok && name == "requires-dist" {
			requires = append(requires, requirement(r))
		} else if name == "provides-extra" {
			extras = append(extras, value)
		}
	}
	if len(requires) > 0 {
		slices.Sort(requires)
		section.Set(list(slices.Compact(requires)...), pinning.At("metadata", "requires-dist")...)
	}
	if len(extras) > 0 && l.doc.Get("revision") != nil {
		section.Set(names(extras), pinning.At("metadata", "provides-extras")...)
	}
}

func metadata(files ecosystems.Tree) []byte {
	for name, file := range files {
		if ok, _ := path.Match("*.dist-info/METADATA", name); ok {
			return file.Data
		}
	}
	return nil
}

// requirement writes r as the lock does; its URL is a path if it has no scheme.
func requirement(r pep.Requirement) string {
	text := "{ name = " + tomledit.Quote(pep.Name(r.Name))
	if len(r.Extras) > 0 {
		text += ", extras = " + names(r.Extras)
	}
	if !strings.Contains(r.Marker, "'") {
		r.Marker = strings.ReplaceAll(r.Marker, `"`, "'")
	}
	location := "path"
	if strings.Contains(r.URL, "://") {
		location = "url"
	}
	for _, field := range [][2]string{{"marker", r.Marker}, {"specifier", r.Specifier}, {location, r.URL}} {
		if field[1] != "" {
			text += ", " + field[0] + " = " + tomledit.Quote(field[1])
		}
	}
	return text + " }"
}

func names(extras []string) string {
	quoted := make([]string, len(extras))
	for i, extra := range extras {
		quoted[i] = tomledit.Quote(pep.Name(extra))
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

func list(items ...string) string { return "[\n    " + strings.Join(items, ",\n    ") + ",\n]" }

func (l *lock) Restored(s pinning.Site, original json.RawMessage) (string, error) {
	section := pinning.Open(lockfile, s.Text)
	if s.Origin == ecosystems.Hosted {
		return section.Restore(header+pinning.Text(original), "sdist", "wheels")
	}
	unknown := header + "source = { registry = " + tomledit.Quote(l.someIndex()) + " }"
	return section.Restore(cmp.Or(pinning.Text(original), unknown), "source", "sdist", "wheels", "metadata")
}

// someIndex returns the index of another package. If it is wrong or empty, uv
// finds the lock out of date.
func (l *lock) someIndex() string {
	for _, n := range l.doc.Get("package").Items() {
		if index := n.Str("source", "registry"); index != "" && vendoredDir(index) == "" {
			return index
		}
	}
	return ""
}
