package golang

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/txn"
)

// A sumFile is a go.sum or a go.work.sum, which may not exist yet.
type sumFile struct {
	name, text string    // as read
	lines      []sumLine // as read
	// canonical is set if the file is as the go command writes it.
	canonical bool
	// kept and added are the lines that the edits leave, by module.
	kept, added map[module.Version][]sumLine
}

// A sumLine is the hash of a module's zip or go.mod, or else a blank line.
type sumLine struct {
	mod  module.Version
	file string // "/go.mod", or "" for the zip
	hash string
	text string // with its line ending
}

func readSumFile(fsys fs.FS, name string) (*sumFile, error) {
	text, err := splice.Read(fsys, name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return parseSumFile(name, text)
}

func parseSumFile(name, text string) (*sumFile, error) {
	f := &sumFile{name: name, text: text}
	for text := range strings.Lines(strings.TrimPrefix(text, splice.BOM)) {
		line, ok := parseSumLine(text)
		if !ok {
			return nil, diag.New(codes.RedirectGolangUnparseable, "line %d of %s is not a module, a version and a hash", len(f.lines)+1, name).
				Fix("mend it or restore it from version control")
		}
		f.lines = append(f.lines, line)
	}
	if f.unterminated() {
		f.lines[len(f.lines)-1].text += splice.EOL(text)
	}
	return f, nil
}

// open readies the file for edits, which most readers do not make.
func (f *sumFile) open() {
	if f.kept != nil {
		return
	}
	f.kept = index.By(f.lines, func(line sumLine) module.Version { return line.mod })
	f.added = map[module.Version][]sumLine{}
	f.canonical = true
	for i, line := range f.lines {
		if splice.EOL(line.text) != splice.EOL(f.text) || i > 0 && compareSums(f.lines[i-1], line) >= 0 {
			f.canonical = false
		}
	}
}

// linesOf returns m's lines as the edits leave them.
func (f *sumFile) linesOf(m module.Version) []sumLine {
	f.open()
	return merge(f.kept[m], f.added[m])
}

// merge puts each added line before the first line that sorts after it.
func merge(lines, added []sumLine) (all []sumLine) {
	slices.SortFunc(added, compareSums)
	for _, line := range lines {
		for len(added) > 0 && compareSums(added[0], line) < 0 {
			all = append(all, added[0])
			added = added[1:]
		}
		all = append(all, line)
	}
	return append(all, added...)
}

func parseSumLine(text string) (sumLine, bool) {
	fields := strings.Fields(text)
	if len(fields) != 3 {
		return sumLine{text: text}, len(fields) == 0
	}
	version := strings.TrimSuffix(fields[1], "/go.mod")
	return sumLine{module.Version{Path: fields[0], Version: version}, fields[1][len(version):], fields[2], text}, true
}

func (f *sumFile) unterminated() bool {
	return strings.TrimPrefix(f.text, splice.BOM) != "" && !strings.HasSuffix(f.text, "\n")
}

// compareSums is the order in which the go command writes the file.
func compareSums(a, b sumLine) int {
	return cmp.Or(strings.Compare(a.mod.Path, b.mod.Path), semver.Compare(a.mod.Version, b.mod.Version),
		strings.Compare(a.mod.Version, b.mod.Version), strings.Compare(a.file, b.file), strings.Compare(a.hash, b.hash))
}

// of returns m's lines as the ledger holds them.
func (f *sumFile) of(m module.Version) string {
	var lines []string
	for _, line := range f.linesOf(m) {
		lines = append(lines, strings.TrimRight(line.text, "\r\n"))
	}
	return strings.Join(lines, "\n")
}

// add puts each line that is missing in its sorted place.
func (f *sumFile) add(lines string) {
	for text := range strings.SplitSeq(lines, "\n") {
		line, _ := parseSumLine(text + splice.EOL(f.text))
		same := func(other sumLine) bool { return compareSums(other, line) == 0 }
		if line.hash != "" && !slices.ContainsFunc(f.linesOf(line.mod), same) {
			f.added[line.mod] = append(f.added[line.mod], line)
		}
	}
}

func (f *sumFile) remove(m module.Version) {
	f.open()
	delete(f.kept, m)
	delete(f.added, m)
}

// prune removes m's lines, as `go mod tidy` would, and returns them. It leaves
// a file that is not as the go command writes it, where add could not put them
// back as they were.
func (f *sumFile) prune(m module.Version) string {
	lines := f.of(m)
	if !f.canonical {
		return ""
	}
	f.remove(m)
	return lines
}

func (f *sumFile) String() string {
	var out strings.Builder
	if strings.HasPrefix(f.text, splice.BOM) {
		out.WriteString(splice.BOM)
	}
	f.open()
	kept := index.Filter(f.lines, func(line sumLine) bool { return f.kept[line.mod] != nil })
	for _, line := range merge(kept, slices.Concat(slices.Collect(maps.Values(f.added))...)) {
		out.WriteString(line.text)
	}
	if f.unterminated() {
		return strings.TrimSuffix(out.String(), splice.EOL(f.text))
	}
	return out.String()
}

func (f *sumFile) save(d *ecosystems.Draft, phase txn.Phase) error {
	switch text := f.String(); text {
	case f.text:
		return nil
	case "":
		return d.Remove(f.name, txn.InPhase(phase))
	default:
		return d.WriteFile(f.name, []byte(text), txn.InPhase(phase))
	}
}
