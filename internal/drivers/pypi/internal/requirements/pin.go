package requirements

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/internal/pinning"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/locks"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// A vendored line has no name, so its comment tells people what it stands for.
const tag, transitive = "# socket-patch vendor: ", " (transitive)"

// A Memo is the "requirements" member of a ledger entry.
type Memo struct {
	// Required is set if an installed package required what a line was added for.
	Required bool `json:"required"`
}

func (l line) appended() bool {
	return strings.Contains(l.comment, tag) && strings.Contains(l.comment, transitive)
}

// Choose adds a line to vendor a package that only others require.
func (l *lock) Choose(d *ecosystems.Draft, t pinning.Target, sites []pinning.Site) ([]pinning.Site, *diag.Error) {
	if i := slices.IndexFunc(sites, func(s pinning.Site) bool { return !patch.IsLocal(s.File) }); i >= 0 {
		return nil, diag.New(codes.PyPIRequirementsOutsideRoot, "%s is pinned in %s, outside the project",
			t.Package, sites[i].File).Fix("run this in a directory that holds every included file, or use --mode agent")
	}
	if len(sites) > 0 || t.Mode == ecosystems.Hosted {
		return sites, nil
	}
	if named := l.AnyVersion(t.Package); len(named) > 0 {
		return nil, diag.New(codes.PyPIRequirementNotPinned, "%s does not pin %s to version %s",
			named[0].Key, t.Package.Name, t.Package.Version).Fix("write %s==%s there", t.Package.Name, t.Package.Version)
	}
	for _, name := range l.filesToAppendTo(d, t) {
		file := l.files.sources[name].File
		end := pinning.Site{In: file, Start: len(trimEOL(file.Text))}
		end.File = name
		end.Key = name + ":eof"
		sites = append(sites, end)
	}
	return sites, nil
}

// filesToAppendTo goes by the project's own environment alone. What else the
// machine has installed is nothing to the project.
func (l *lock) filesToAppendTo(d *ecosystems.Draft, t pinning.Target) (names []string) {
	if l.installed == nil {
		l.installed = l.Environment(d.Project)
		l.before, _ = Read(d.Project) // it was read before the plan began
	}
	for i := 0; l.before != nil && i < len(l.before.Ways); i++ {
		for _, was := range l.before.Ways[i].Lines {
			if was.Appended && pep.Same(was.Site.Package, t.Package) && !slices.Contains(names, was.Site.File) {
				names = append(names, was.Site.File)
			}
		}
	}
	if !l.installed.Has(t.Package) {
		return names
	}
	for _, w := range l.files.Ways {
		reached, _ := l.installed.Reach(w.Wanted())
		covered := false
		l.files.walk(w.File, false, map[string]bool{}, func(src *source, _ bool) {
			covered = covered || slices.Contains(names, src.Name)
		})
		if reached[t.Package.Name] {
			pinning.Describe(d, t.Pin, tool, Memo{Required: true})
		}
		if reached[t.Package.Name] && !covered {
			names = append(names, w.File)
		}
	}
	if len(names) == 0 && l.files.sources[lockfile] != nil {
		return []string{lockfile}
	}
	return names
}

func (l *lock) Pinned(s pinning.Site, t pinning.Target) (string, ecosystems.Edit, error) {
	was := strings.TrimLeft(s.Text, "\r\n")
	r := firstLine(was)
	hashed := len(r.hashes) > 0 || l.hashed(s.File)
	r.Specifier = ""
	r.Name = cmp.Or(r.Name, t.Package.Name)
	if t.Mode == ecosystems.Vendored && !strings.Contains(r.comment, tag) {
		note := "  " + tag + t.Package.Name + "==" + t.Package.Version
		if was == "" {
			note += transitive
		}
		r.comment = note + r.comment
	}
	var lines []string
	for _, wheel := range place(t) {
		next := l.located(r, wheel.pin, hashed)
		next.Marker = within(r.Marker, wheel.marker)
		lines = append(lines, next.String())
		r.comment = furtherWheel
	}
	eol := splice.EOL(s.In.Text)
	text := strings.Join(lines, eol)
	if t.Mode == ecosystems.Hosted {
		return text, pinning.TextEdit("redirect_requirements_line", r.Name, was, text), nil
	}

	edit := pinning.TextEdit("requirements_line", s.Key, was, text)
	switch {
	case was != "":
		edit.Original, _ = json.Marshal(physicalLines(was)) // strings always encode
		return s.Text[:len(s.Text)-len(was)] + text, edit, nil
	case strings.HasSuffix(s.In.Text[:s.Start], `\`):
		return eol + eol + text, edit, nil // or the last line would swallow this one
	}
	return eol + text, edit, nil
}

// hashed is Files.hashed, worked out once for each file.
func (l *lock) hashed(name string) bool {
	if _, known := l.hashes[name]; !known {
		l.hashes[name] = l.files.hashed(name)
	}
	return l.hashes[name]
}

// located returns r with the pin's address and digest.
func (l *lock) located(r line, pin *ecosystems.Pin, hashed bool) line {
	r.hashes = nil
	if hashed {
		r.hashes = []string{locks.Digest(pin)}
	}
	// uv wants a name on a constraint, and pip wants all lines to spell a path alike.
	constrained := func(s pinning.Site) bool { return l.files.constrains[s.File] }
	switch {
	case pin.Mode == ecosystems.Hosted && hashed:
		r.URL = pin.Location
	case pin.Mode == ecosystems.Hosted:
		r.URL = pin.Location + "#sha256=" + pin.Digests.SHA256
	case slices.ContainsFunc(l.Release(pin.Package), constrained):
		r.URL = "file:" + pin.Location
	default:
		r.Name = ""
		r.URL = "./" + pin.Location
	}
	return r
}

func physicalLines(text string) []string {
	return strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
}

func firstLine(text string) line {
	for _, first := range logicalLines(text) {
		return parseLine(first)
	}
	return line{}
}

func (l *lock) Restored(s pinning.Site, original json.RawMessage) (string, error) {
	r := firstLine(strings.TrimLeft(s.Text, "\r\n"))
	if r.appended() {
		return "", nil
	}
	lines := physicalLines(pinning.Text(original))
	_ = json.Unmarshal(original, &lines) // a vendored original is a list of lines
	text := strings.Join(lines, splice.EOL(s.In.Text))
	was := parseLine(text)

	r.comment = cmp.Or(untagged(r.comment), was.comment)
	r.Name = cmp.Or(was.Name, s.Package.Name)
	r.URL = was.URL
	r.Specifier = was.Specifier
	r.hashes = l.publishedHashes(s, r, was)
	if text == "" {
		r.Specifier = "==" + s.Package.Version
	}
	if len(s.Archives) > 1 {
		r.Marker = was.Marker // the line's own is for one wheel
	}
	if r.String() == was.String() {
		return text, nil
	}
	return r.String(), nil // someone has changed the marker, the extras or the comment
}

// publishedHashes returns those that a restored line needs. A tool may have
// written the file anew since the original was recorded, with hashes or without.
func (l *lock) publishedHashes(s pinning.Site, now, was line) []string {
	if len(now.hashes) == 0 {
		return nil
	}
	hashes := slices.DeleteFunc(slices.Clone(was.hashes), func(hash string) bool {
		return slices.ContainsFunc(s.Archives, func(a pinning.Archive) bool { return a.Digest == hash })
	})
	if len(hashes) > 0 {
		return hashes
	}
	for _, a := range l.Published(l.files.fsys, s.Package) {
		if a.Digest != "" {
			hashes = append(hashes, a.Digest)
		}
	}
	slices.Sort(hashes)
	return hashes
}

func (*lock) HasDigests(text string) bool { return len(parseLine(text).hashes) > 0 }

// untagged returns the part of a comment that is the user's.
func untagged(comment string) string {
	before, after, _ := strings.Cut(comment, tag)
	after = strings.TrimLeftFunc(after, func(r rune) bool { return r != ' ' && r != '\t' })
	if before != comment {
		comment = strings.TrimRight(before, " \t") + after
	}
	if strings.TrimSpace(comment) != "" && !isComment(comment) {
		return "  #" + comment
	}
	return comment
}
