package pypi

import (
	"encoding/csv"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/txn"
)

const pycache = "__pycache__"

// A record is a RECORD file: the installer's list of a distribution's files.
type record struct {
	text string
	rows []row
}

type row struct {
	name, hash string
	// start and end enclose the row, less its line ending.
	start, end int
}

func (d dist) record() (record, error) {
	text, err := splice.Read(d.fsys, d.path("RECORD"))
	if err != nil {
		return record{}, err
	}
	return parseRecord(text)
}

func parseRecord(text string) (record, error) {
	r := record{text: text}
	reader := csv.NewReader(strings.NewReader(text))
	reader.FieldsPerRecord, reader.LazyQuotes = -1, true
	for {
		rest := strings.TrimLeft(text[reader.InputOffset():], "\r\n")
		fields, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return r, nil
		} else if err != nil {
			return record{}, err
		}
		start := len(text) - len(rest)
		end := max(start, len(strings.TrimRight(text[:reader.InputOffset()], "\r\n")))
		r.rows = append(r.rows, row{path.Clean(strings.ReplaceAll(fields[0], `\`, "/")), append(fields, "")[1], start, end})
	}
}

// with returns the text once a file holds data, or is gone if data is nil.
// Going back to the old data gives the old text.
func (r record) with(name string, data []byte) string {
	i := slices.IndexFunc(r.rows, func(row row) bool { return within(row.name, name) })
	switch {
	case i < 0 && data != nil:
		return splice.AppendLine(r.text, pep.RecordRow(name, data))
	case i < 0 || r.rows[i].name != name:
		return r.text
	case data == nil:
		return splice.RemoveLine(r.text, r.text[r.rows[i].start:r.rows[i].end])
	case r.rows[i].hash == "":
		return r.text
	}
	return r.text[:r.rows[i].start] + pep.RecordRow(name, data) + r.text[r.rows[i].end:]
}

// Touched keeps RECORD true, so that an uninstall takes added files along, and
// drops bytecode, which Python may trust without looking at the source.
func (eco) Touched(d *ecosystems.Draft, c ecosystems.Copy, names []string, opts ...txn.Option) (side ecosystems.Sidecar, err error) {
	for _, name := range names {
		if err := dropBytecode(d, c, name, &side, opts); err != nil {
			return side, err
		}
	}
	if c.Owner == ecosystems.Unshared { // RECORD lists only the links
		return side, checkMirrored(d, c, names)
	}
	installed, err := findDist(d, c)
	if err != nil {
		return side, err
	}
	r, err := installed.record()
	if errors.Is(err, fs.ErrNotExist) || strings.HasSuffix(installed.info, ".egg-info") {
		return side, nil
	}
	before := r.text
	for _, name := range names {
		if err == nil {
			r, err = r.updated(d, c.Dir, name)
		}
	}
	if err != nil || r.text == before {
		return side, err
	}
	side.Rewritten = []string{installed.info + "/RECORD"}
	return side, d.WriteFile(installed.path("RECORD"), []byte(r.text), append(slices.Clip(opts), txn.ReplaceLink())...)
}

func (r record) updated(fsys ecosystems.FS, site, name string) (record, error) {
	data, err := fsys.ReadFile(path.Join(site, name))
	if errors.Is(err, fs.ErrNotExist) {
		return parseRecord(r.with(name, nil))
	} else if err != nil {
		return r, err
	}
	return parseRecord(r.with(name, append([]byte{}, data...)))
}

func dropBytecode(d *ecosystems.Draft, c ecosystems.Copy, name string, side *ecosystems.Sidecar, opts []txn.Option) error {
	stem, isModule := strings.CutSuffix(path.Base(name), ".py")
	cache := path.Join(path.Dir(name), pycache)
	dir, err := d.RealPath(path.Join(c.Dir, cache))
	if !isModule || errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	entries, err := d.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), stem+".") || !strings.HasSuffix(entry.Name(), ".pyc") {
			continue
		}
		if !within(c.Dir, dir) {
			return diag.New("", "the bytecode of %s lies in %s, outside this project's environment", name, dir).Fix("remove the link %s", path.Join(c.Dir, cache))
		}
		if err := d.Remove(path.Join(dir, entry.Name()), opts...); err != nil {
			return err
		}
		side.Deleted = append(side.Deleted, path.Join(cache, entry.Name()))
	}
	// An empty directory left by a removed package would still import.
	return removeEmpty(d, dir, c.Dir, opts)
}

// removeEmpty removes dir and its parents below site while they are empty.
func removeEmpty(d *ecosystems.Draft, dir, site string, opts []txn.Option) error {
	for ; dir != site && within(site, dir); dir = path.Dir(dir) {
		if left, err := d.ReadDir(dir); err != nil || len(left) > 0 {
			return err
		}
		if err := d.Remove(dir, opts...); err != nil {
			return err
		}
	}
	return nil
}
