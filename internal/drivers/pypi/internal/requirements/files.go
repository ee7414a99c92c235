package requirements

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/internal/pinning"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/locks"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// maxFiles stops an include that a link makes endless.
const maxFiles = 1000

// Option is the flag that adds files.
func Option() driver.Option {
	return driver.Option{
		Name: "requirements", NamesFiles: true,
		Usage: "further Python requirements `files`, from the project's root; a change remembers them",
	}
}

// Patterns match the requirements files that are read without being named.
func Patterns() []string {
	return []string{
		lockfile, `requirements[\-_.]*.txt`, `*[\-_.]requirements.txt`, "requirements*.lock",
		"constraints*.txt", `*[\-_.]constraints.txt`, "requirements/*.txt",
	}
}

// find lists the project's requirements files, the main one first.
func find(p ecosystems.Project) []string {
	names := matching(p.Disk, Patterns())
	remembered, err := Option().Remembered(p.Disk)
	if err != nil {
		return []string{driver.OptionsPath} // for Read to report
	}
	for _, name := range append(remembered, Option().Given(p)...) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// findInputs lists the files that pip-compile makes requirements files from.
func findInputs(fsys ecosystems.FS) []string {
	return matching(fsys, []string{"*requirements*.in", "constraints*.in", "requirements/*.in"})
}

func matching(fsys ecosystems.FS, patterns []string) (names []string) {
	var all []string
	for _, dir := range []string{".", "requirements"} {
		entries, _ := fsys.ReadDir(dir) // most projects have no such directory
		for _, entry := range entries {
			if !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
				all = append(all, path.Join(dir, entry.Name()))
			}
		}
	}
	for _, pattern := range patterns {
		for _, name := range all {
			if ok, _ := path.Match(pattern, name); ok && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// A source is one file, parsed.
type source struct {
	*pinning.File
	lines    []Line
	includes []include
	// requireHashes is set by the option of that name.
	requireHashes bool
	// indexes are the addresses that its options name.
	indexes []string
}

type include struct {
	name, from string
	constraint bool
}

// A reader reads each file once.
type reader struct {
	fsys    ecosystems.FS
	root    string
	sources map[string]*source
	// unread has the includes that cannot be followed.
	unread []*ecosystems.Problem
}

// read parses a file and those that it includes. One outside the project goes
// by its absolute name.
func (r *reader) read(name string) error {
	if r.sources[name] != nil {
		return nil
	}
	if len(r.sources) >= maxFiles {
		return fmt.Errorf("%s is one of more than %d included files; look for a loop", name, maxFiles)
	}
	file, err := readText(r.fsys, name)
	if err != nil {
		return err
	}
	src := &source{File: file}
	r.sources[name] = src
	number, counted := 1, 0
	for start, text := range logicalLines(file.Text) {
		number += strings.Count(file.Text[counted:start], "\n")
		counted = start
		s := pinning.Site{In: file, Start: start, Text: text}
		s.File = name
		s.Key = fmt.Sprintf("%s:%d", name, number)
		if l := parseLine(text); l.Name != "" || l.URL != "" {
			src.add(s, l)
		} else {
			r.readOptions(src, s.Key, l)
		}
	}
	for _, inc := range src.includes {
		if err := r.read(inc.name); err != nil {
			return fmt.Errorf("%s: %w", inc.from, err)
		}
	}
	return nil
}

// readText takes UTF-16 too, which is what `pip freeze >` leaves in Windows PowerShell.
func readText(fsys ecosystems.FS, name string) (*pinning.File, error) {
	text, err := splice.Read(fsys, name)
	file := &pinning.File{Name: name, Text: text}
	if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
		utf16 := unicode.UTF16(unicode.Endianness(text[0] == 0xff), unicode.IgnoreBOM)
		file.Finish = utf16.NewEncoder().String
		file.Text, err = utf16.NewDecoder().String(text)
	}
	if strings.Count(file.Text, "\r") > strings.Count(file.Text, "\r\n") { // pip would see lines that we do not
		return nil, fmt.Errorf(
			"%s has a carriage return with no line feed after it; save it with LF or CRLF line endings", name)
	}
	return file, err
}

func (r *reader) readOptions(src *source, key string, l line) {
	src.requireHashes = src.requireHashes || slices.Contains(l.options, "--require-hashes")
	src.indexes = slices.Concat(src.indexes, l.values("-i", "--index-url"), l.values("", "--extra-index-url"))
	required := l.values("-r", "--requirement")
	for i, name := range append(required, l.values("-c", "--constraint")...) {
		if strings.Contains(name, "://") || strings.Contains(name, "${") {
			r.unread = append(r.unread, diag.New(codes.PyPILockUnread,
				"%s includes a file by a URL or a variable, which is not followed", key).
				Fix("keep a copy in the project and include that"))
			continue
		}
		name = strings.ReplaceAll(name, `\`, "/")
		if !path.IsAbs(name) {
			name = path.Join(path.Dir(src.Name), name)
		}
		if strings.HasPrefix(name, "../") {
			name = path.Join(r.root, name)
		}
		name = strings.TrimPrefix(path.Clean(name), r.root+"/")
		src.includes = append(src.includes, include{name: name, from: key, constraint: i >= len(required)})
	}
}

func (src *source) add(s pinning.Site, l line) {
	s.Package = pep.Package(l.Name, pep.Exact(l.Specifier))
	if l.URL != "" {
		locks.Locate(&s, l.URL)
	}
	for _, hash := range l.hashes {
		locks.List(&s, pinning.Archive{Location: s.Location, Digest: hash})
	}
	if _, hash, ok := strings.Cut(l.URL, "#sha256="); ok {
		locks.Accept(&s, "sha256:"+hash)
	}
	if s.Ours() {
		s.Archives = []pinning.Archive{{Name: pep.Filename(s.Location), Location: s.Location, Digest: s.Integrity}}
	}
	if last := len(src.lines) - 1; s.Ours() && l.isFurtherWheel() && last >= 0 && src.lines[last].precedes(s) {
		joined := &src.lines[last].Site
		joined.Text = src.Text[joined.Start : s.Start+len(s.Text)]
		joined.Archives = append(joined.Archives, s.Archives...)
		joined.Stale = cmp.Or(joined.Stale, s.Stale)
		src.lines[last].Marker = ""
		return
	}
	if s.Ours() && l.appended() { // taking it out takes its line too
		start := len(trimEOL(s.In.Text[:s.Start]))
		s.Text = s.In.Text[start:s.Start] + s.Text
		s.Start = start
	}
	l.Name = s.Package.Name
	src.lines = append(src.lines, Line{
		Requirement: l.Requirement, Site: s, Appended: s.Ours() && l.appended(), hashed: len(l.hashes) > 0,
	})
}

// precedes reports whether l pins the same release on the line above s.
func (l Line) precedes(s pinning.Site) bool {
	between := s.In.Text[l.Site.Start+len(l.Site.Text) : s.Start]
	return l.Site.Origin == s.Origin && l.Site.Package == s.Package && strings.TrimSpace(between) == ""
}
