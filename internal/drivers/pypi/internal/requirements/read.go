// Package requirements reads and pins requirements.txt and the files that it
// includes, for pip and for uv pip.
package requirements

import (
	"fmt"
	"path"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pinning"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

const (
	lockfile = "requirements.txt"
	// maxFiles stops an include that a link makes endless.
	maxFiles = 1000
)

// Format returns the format.
func Format() ecosystems.Format {
	return pinning.Format{Tool: "requirements", File: lockfile, Relock: "pip-compile --generate-hashes", Load: load}
}

type lock struct {
	pinning.Lock
	fsys ecosystems.FS
	root string
	seen map[string]bool
	// One hash makes pip demand one on every line, so pins follow the others.
	userHashes, unhashed bool
}

func load(fsys ecosystems.FS, root string) (pinning.Editor, error) {
	l := &lock{fsys: fsys, root: root, seen: map[string]bool{}}
	return l, l.include(lockfile)
}

func (l *lock) hashed() bool { return l.userHashes || len(l.Sites) > 0 && !l.unhashed }

// include reads a file. One outside the project goes by its absolute name.
func (l *lock) include(name string) error {
	if strings.HasPrefix(name, "../") {
		name = path.Join(l.root, name)
	}
	name = strings.TrimPrefix(name, l.root+"/")
	if l.seen[name] {
		return nil
	}
	if l.seen[name] = true; len(l.seen) > maxFiles {
		return fmt.Errorf("%s includes more than %d files; look for a loop", lockfile, maxFiles)
	}
	file, err := l.read(name)
	if err != nil {
		return err
	}
	l.Files = append(l.Files, file)
	number, counted := 1, 0
	for start, text := range logicalLines(file.Text) {
		number, counted = number+strings.Count(file.Text[counted:start], "\n"), start
		s := pinning.Site{In: file, Start: start, Text: text}
		s.File, s.Key = name, fmt.Sprintf("%s:%d", name, number)
		if err := l.add(s, parseLine(text)); err != nil {
			return err
		}
	}
	return nil
}

// read takes UTF-16 too, which is what `pip freeze >` leaves in Windows PowerShell.
func (l *lock) read(name string) (*pinning.File, error) {
	text, err := splice.Read(l.fsys, name)
	file := &pinning.File{Name: name, Text: text}
	if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
		utf16 := unicode.UTF16(unicode.Endianness(text[0] == 0xff), unicode.IgnoreBOM)
		file.Encode = utf16.NewEncoder().String
		file.Text, err = utf16.NewDecoder().String(text)
	}
	if strings.Count(file.Text, "\r") > strings.Count(file.Text, "\r\n") { // pip would see lines that we do not
		return nil, fmt.Errorf("%s has a carriage return with no line feed after it; save it with LF or CRLF line endings", name)
	}
	return file, err
}

func (l *lock) add(s pinning.Site, r line) error {
	if r.Name == "" && r.URL == "" {
		return l.follow(s, r)
	}
	s.Package = pep.Package(r.Name, pep.Exact(r.Specifier))
	if r.URL != "" {
		s.Locate(r.URL)
	}
	for _, hash := range r.hashes {
		s.Accept(hash)
	}
	if _, hash, ok := strings.Cut(r.URL, "#sha256="); ok {
		s.Accept("sha256:" + hash)
	}
	if s.Ours() && r.appended() { // taking it out takes its line too
		start := len(trimEOL(s.In.Text[:s.Start]))
		s.Start, s.Text = start, s.In.Text[start:s.Start]+s.Text
	}
	l.userHashes = l.userHashes || len(r.hashes) > 0 && !s.Ours()
	l.unhashed = l.unhashed || len(r.hashes) == 0
	l.Sites = append(l.Sites, s)
	return nil
}

// follow reads a line of options.
func (l *lock) follow(s pinning.Site, r line) error {
	if _, ok := r.option("--require-hashes", "--require-hashes"); ok {
		l.userHashes = true
	}
	name, ok := r.option("-r", "--requirement")
	if !ok || strings.Contains(name, "://") || strings.Contains(name, "${") {
		return nil
	}
	if name = strings.ReplaceAll(name, `\`, "/"); !path.IsAbs(name) {
		name = path.Join(path.Dir(s.File), name)
	}
	if err := l.include(path.Clean(name)); err != nil {
		return fmt.Errorf("%s: %w", s.Key, err)
	}
	return nil
}
