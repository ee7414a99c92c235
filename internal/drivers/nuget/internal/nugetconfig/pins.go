// Package nugetconfig reads the settings that NuGet gathers from its configuration files, and edits the pins in the
// project's own.
//
// A pin is a source that serves one patched release, and a mapping that gives it the package's id. A comment in the
// mapping has the version and the archive's hash, which nothing else records in a project that has no lockfile.
package nugetconfig

import (
	"html"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/release"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/xmlfile"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/xmledit"
)

const (
	rootElement = "configuration"
	sources     = "packageSources"
	mappings    = "packageSourceMapping"

	keyPrefix = "socket-patch-"
	noteStart = "<!-- socket-patch: "
	noteEnd   = " -->"
)

// Names are those that NuGet tries in a directory, in order.
func Names() []string { return []string{"nuget.config", "NuGet.config", "NuGet.Config"} }

// A File is one configuration file.
type File struct{ *xmlfile.File }

// Open returns a configuration file, which is begun if it does not exist.
func Open(fsys fs.FS, name string) (File, error) {
	f, err := xmlfile.ReadOrBegin(fsys, name, rootElement)
	return File{f}, err
}

// Parse is Open for a text.
func Parse(name, text string) (File, error) {
	f, err := xmlfile.Parse(name, text, rootElement)
	return File{f}, err
}

// Empty is a text that saving deletes.
func Empty() string { return xmlfile.Empty(rootElement) }

// A Pin sends one package to one patch. The reference client's have no Version and no Hash.
type Pin struct {
	UUID, ID, Version string
	// Hash is the archive's SHA-512 in base64.
	Hash string
	// Source is an address, or a directory from the project's root. It is "" if NuGet does not see the source.
	Source string
}

// Release returns the one that is pinned.
func (p Pin) Release() ecosystems.Package { return release.New(p.ID, p.Version) }

// Key names the pin's source.
func (p Pin) Key() string { return keyPrefix + p.UUID }

// IsHosted reports whether the source is a server.
func (p Pin) IsHosted() bool {
	return strings.HasPrefix(p.Source, "https://") || strings.HasPrefix(p.Source, "http://")
}

// uuidIn returns the patch that a source's key names, or "".
func uuidIn(key string) string {
	if uuid, ours := strings.CutPrefix(strings.ToLower(key), keyPrefix); ours && patch.IsUUID(uuid) {
		return uuid
	}
	return ""
}

// Pins returns those that the file has.
func (f File) Pins() (pins []Pin) {
	settings := Merge(f)
	for _, e := range f.Root.Get(mappings).All("packageSource") {
		pin := Pin{UUID: uuidIn(e.Attr("key")), ID: e.Get("package").Attr("pattern")}
		if pin.UUID == "" || pin.ID == "" {
			continue
		}
		pin.Source = settings.Sources[pin.Key()].Value
		if pin.Source != "" && !pin.IsHosted() {
			pin.Source = path.Clean(strings.ReplaceAll(pin.Source, `\`, "/"))
		}
		_, note, _ := strings.Cut(f.Text[e.Open:e.Close], noteStart)
		note, _, _ = strings.Cut(note, noteEnd)
		pin.Version, pin.Hash, _ = strings.Cut(note, " ")
		pins = append(pins, pin)
	}
	return pins
}

// Add writes pins last in each section, where no <clear /> follows them. They replace any for the same packages.
func (f File) Add(pins ...Pin) error {
	var sourceLines, mappingLines, replaced []string
	ids := map[string]bool{}
	for _, pin := range pins {
		source := `<add key="` + pin.Key() + `" value="` + html.EscapeString(pin.Source) + `"`
		if strings.HasPrefix(pin.Source, "http://") {
			source += ` allowInsecureConnections="true"`
		}
		sourceLines = append(sourceLines, source+" />")
		mappingLines = append(mappingLines, mapping(pin.Key(), noteStart+pin.Version+" "+pin.Hash+noteEnd, pin.ID)...)
		ids[strings.ToLower(pin.ID)] = true
	}
	for _, old := range append(f.Pins(), pins...) {
		if ids[strings.ToLower(old.ID)] {
			replaced = append(replaced, old.UUID)
		}
	}
	if err := f.removePins(replaced); err != nil {
		return err
	}
	if err := f.Append([]string{sources}, sourceLines...); err != nil {
		return err
	}
	return f.Append([]string{mappings}, mappingLines...)
}

// AddCatchAll lets a source serve any package, as it did before the first pin turned mapping on.
func (f File) AddCatchAll(key string) error {
	return f.Append([]string{mappings}, mapping(key, xmledit.AddedMark, "*")...)
}

func mapping(key, comment, pattern string) []string {
	return []string{
		`<packageSource key="` + html.EscapeString(key) + `">` + comment,
		"\t" + `<package pattern="` + pattern + `" />`,
		"</packageSource>",
	}
}

// isCatchAll reports whether a mapping is still as AddCatchAll wrote it.
func (f File) isCatchAll(e *xmledit.Element) bool {
	return e.Name == "packageSource" && e.Mark(f.Text) == xmledit.AddedMark &&
		len(e.Children) == 1 && e.Children[0].Attr("pattern") == "*"
}

// HasCatchAlls reports whether it was a pin that turned mapping on.
func (f File) HasCatchAlls() bool { return len(xmlfile.Find(f.Root, f.isCatchAll)) > 0 }

func (f File) removePins(uuids []string) error {
	keys := map[string]bool{}
	for _, uuid := range uuids {
		keys[keyPrefix+strings.ToLower(uuid)] = true
	}
	return f.RemoveEach(func(e *xmledit.Element) bool {
		return (e.Parent.Name == sources || e.Parent.Name == mappings) && keys[strings.ToLower(e.Attr("key"))]
	})
}

// Remove takes the pins of some patches out. The catch-alls go with the last mapping that needs them.
func (f File) Remove(uuids ...string) error {
	err := f.removePins(uuids)
	needsThem := func(e *xmledit.Element) bool { return !f.isCatchAll(e) }
	if err != nil || slices.ContainsFunc(f.Root.Get(mappings).All("packageSource"), needsThem) {
		return err
	}
	return f.RemoveEach(f.isCatchAll)
}

// IsPinKey reports whether a source's key is that of a pin.
func IsPinKey(key string) bool { return uuidIn(key) != "" }
