// Package yarn reads and pins the yarn.lock of Yarn classic. A pin is the two
// fields resolved and integrity, so no other file takes part.
package yarn

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"io/fs"
	"path"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/yarnlock"
)

// Format is the ecosystems.Format of Yarn 1.
type Format struct{}

// Flavor implements ecosystems.Format.
func (Format) Flavor() string { return "yarn-classic" }

// Read implements ecosystems.Format.
func (Format) Read(fsys ecosystems.FS) (*ecosystems.Lock, error) {
	f, entries, err := load(fsys)
	if f == nil {
		return nil, err
	}
	return &ecosystems.Lock{Files: []string{yarnlock.Name}, Entries: entries}, nil
}

// load returns an entry for each block of the file.
func load(fsys fs.FS) (*yarnlock.File, []ecosystems.Entry, error) {
	f, err := yarnlock.Load(fsys, yarnlock.Classic)
	if f == nil || err != nil {
		return nil, nil, err
	}
	entries := make([]ecosystems.Entry, len(f.Blocks))
	for i, b := range f.Blocks {
		entries[i] = entry(b)
		yarnlock.Identify(fsys, &entries[i])
	}
	return f, entries, nil
}

func entry(b yarnlock.Block) ecosystems.Entry {
	name, chosen := request(b.Patterns())
	resolved, sha1, _ := strings.Cut(b.Get("resolved"), "#")
	e := ecosystems.Entry{
		Package:   lockkit.Package(name, b.Get("version")),
		File:      yarnlock.Name,
		Key:       b.Key(),
		Integrity: cmp.Or(b.Get("integrity"), sha1Integrity(sha1)),
	}
	lockkit.Locate(&e, resolved)
	switch dir, local := directory(chosen); {
	case local && resolved == "":
		e.Origin, e.Location = ecosystems.Local, path.Clean(dir)
	case chosen != "" && e.UUID == "":
		e.Origin = ecosystems.Foreign
	}
	return e
}

// request returns the package that patterns ask for, through any alias, and
// the path or address that one of them chose in place of a range.
func request(patterns []string) (name, chosen string) {
	for _, pattern := range patterns {
		asked, spec := lockkit.Split(pattern)
		if alias, ok := strings.CutPrefix(spec, "npm:"); ok {
			asked, spec = lockkit.Split(alias)
		}
		name = cmp.Or(name, asked)
		if strings.ContainsAny(spec, ":/") {
			chosen = spec
		}
	}
	return name, chosen
}

func directory(spec string) (dir string, ok bool) {
	for _, protocol := range []string{"file:", "link:"} {
		if dir, ok := strings.CutPrefix(spec, protocol); ok {
			return dir, true
		}
	}
	return spec, strings.HasPrefix(spec, ".") || strings.HasPrefix(spec, "/")
}

// sha1Integrity respells the digest after a URL, which is all that locks from
// before Yarn 1.10 have.
func sha1Integrity(digits string) string {
	sum, err := hex.DecodeString(digits)
	if err != nil || len(sum) != 20 {
		return ""
	}
	return "sha1-" + base64.StdEncoding.EncodeToString(sum)
}
