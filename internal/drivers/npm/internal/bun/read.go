// Package bun reads and pins bun.lock, versions 1 and 2.
//
// Each member of "packages" is a tuple. A pin turns the registry's
// ["NAME@VERSION", "REGISTRY", {…}, "DIGEST"] into ["NAME@PLACE", {…}, "DIGEST"],
// where PLACE is a URL or a path. No other file changes.
package bun

import (
	"encoding/json"
	"errors"
	"io/fs"
	"net/url"
	"path"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

const (
	lockName   = "bun.lock"
	binaryName = "bun.lockb"
)

// Format is the ecosystems.Format of Bun.
type Format struct{}

// Flavor implements ecosystems.Format.
func (Format) Flavor() string { return "bun" }

// Read implements ecosystems.Format.
func (Format) Read(fsys ecosystems.FS) (*ecosystems.Lock, error) {
	l, err := load(fsys)
	if l == nil {
		return nil, err
	}
	return &ecosystems.Lock{Files: []string{l.name}, Entries: l.entries(), Opaque: l.unsupported(ecosystems.Vendored)}, nil
}

type lock struct {
	name, text string
	version    int64
	workspaces map[string]gjson.Result // by directory
	nodes      []node
}

// A node is one member of "packages".
type node struct {
	ecosystems.Entry
	fetched ecosystems.Origin // the Origin, were it not bundled
	keyAt   int
	start   int    // offset of tuple in the file
	tuple   string // as the file has it
	host    string // the raw REGISTRY element
	meta    string // the raw {…} element
}

// load returns nil if the project has no lock of Bun's.
func load(fsys fs.FS) (*lock, error) {
	text, err := splice.Read(fsys, lockName)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := fs.Stat(fsys, binaryName); err == nil {
			return &lock{name: binaryName}, nil
		}
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	l, err := parse(text)
	if err != nil {
		return nil, err
	}
	l.identifySources(fsys)
	return l, nil
}

func parse(text string) (*lock, error) {
	plain, err := plainJSON(text)
	if err != nil {
		return nil, err
	}
	l := &lock{name: lockName, text: text, version: -1}
	var patched map[string]gjson.Result
	for key, value := range jsonedit.Members(plain) {
		switch key {
		case "lockfileVersion":
			l.version = value.Int()
		case "workspaces":
			l.workspaces = value.Map()
		case "patchedDependencies":
			patched = value.Map()
		case "packages":
			for key, tuple := range value.ForEach {
				l.nodes = append(l.nodes, readNode(text, key, tuple))
			}
		}
	}
	if l.version < 0 {
		return nil, unparseable("%s has no lockfileVersion", lockName)
	}
	for i := 0; i < len(l.nodes) && len(patched) > 0; i++ {
		n := &l.nodes[i]
		n.SelfPatched = patched[n.Package.Name+"@"+n.Package.Version].Exists() || patched[n.Package.Name+"@"+n.Location].Exists()
	}
	return l, nil
}

// plainJSON blanks out comments and trailing commas, which keeps the offsets.
func plainJSON(text string) (string, error) {
	plain := pretty.SpecInPlace([]byte(text))
	if strings.HasPrefix(text, splice.BOM) {
		copy(plain, "   ")
	}
	if json.Valid(plain) {
		return string(plain), nil
	}
	offset := 0
	err := json.Unmarshal(plain, &struct{}{})
	if e, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = int(e.Offset)
	}
	return "", unparseable("%s is not valid JSON at line %d: %w", lockName, splice.Line(text, offset), err)
}

func unparseable(format string, args ...any) error {
	return diag.New(codes.RedirectBunLockUnparseable, format, args...).Fix("restore it from version control, or run `bun install`")
}

// readNode takes a key and a tuple of the plain JSON, and their bytes from text.
func readNode(text string, key, tuple gjson.Result) node {
	raw := func(value gjson.Result) string { return text[value.Index:][:len(value.Raw)] }
	n := node{keyAt: key.Index, start: tuple.Index, tuple: raw(tuple)}
	n.File, n.Key = lockName, key.Str
	var id, host string
	bundled := false
	for _, element := range tuple.ForEach {
		switch {
		case !tuple.IsArray():
		case element.IsObject():
			n.meta, bundled = raw(element), element.Get("bundled").Bool()
		case id == "":
			id = element.Str
		case n.meta == "":
			n.host, host = raw(element), element.Str
		default:
			n.Integrity = element.Str
		}
	}
	n.locate(id, host)
	n.fetched = n.Origin
	if bundled {
		n.Origin = ecosystems.Bundled
	}
	return n
}

func (n *node) locate(id, host string) {
	at := strings.IndexByte(strings.TrimPrefix(id, "@"), '@') + len(id) - len(strings.TrimPrefix(id, "@"))
	name, place := id[:max(at, 0)], id[at+1:]
	if n.host != "" && n.meta != "" {
		n.Package = lockkit.Package(name, place)
		if strings.HasSuffix(host, ".tgz") {
			n.Location = host
		}
		return
	}
	n.Package = lockkit.Package(name, versionIn(place, name))
	switch scheme, rest, found := strings.Cut(place, ":"); {
	case scheme == "workspace" || scheme == "file":
		lockkit.Locate(&n.Entry, "file:"+rest)
	case found:
		lockkit.Locate(&n.Entry, place)
	default:
		lockkit.Locate(&n.Entry, "file:"+place)
	}
	if n.Origin == ecosystems.Registry || n.meta == "" && n.Origin != ecosystems.Local {
		n.Origin, n.UUID = ecosystems.Foreign, ""
	}
}

// versionIn reads the version from an archive's path or URL, since the tuple
// of an archive has none.
func versionIn(place, name string) string {
	place, _, _ = strings.Cut(place, "?")
	if plain, err := url.PathUnescape(place); err == nil {
		place = plain
	}
	if file, ok := strings.CutSuffix(path.Base(place), ".tgz"); ok {
		for _, prefix := range []string{strings.ReplaceAll(strings.TrimPrefix(name, "@"), "/", "-"), path.Base(name)} {
			if version, ok := strings.CutPrefix(file, prefix+"-"); ok {
				return version
			}
		}
	}
	_, rest, _ := strings.Cut(place, "/patch/npm/"+name+"/")
	version, _, _ := strings.Cut(rest, "/")
	return version
}

// identifySources gives the user's own directories their versions.
func (l *lock) identifySources(fsys fs.FS) {
	for i := range l.nodes {
		n := &l.nodes[i]
		if n.Origin != ecosystems.Local {
			continue
		}
		version := l.workspaces[n.Location].Get("version")
		if !version.Exists() {
			manifest, _ := jsonedit.Read(fsys, path.Join(n.Location, "package.json")) // without one it matches no patch
			version = jsonedit.Get(manifest, "version")
		}
		n.Package.Version = version.Str
	}
}

// entries leaves out repositories and the like, whose version nothing tells.
func (l *lock) entries() []ecosystems.Entry {
	entries := make([]ecosystems.Entry, 0, len(l.nodes))
	for _, n := range l.nodes {
		if n.Package.Version != "" {
			entries = append(entries, n.Entry)
		}
	}
	return entries
}

// unsupported says why no pin of a mode can go into the lock, if none can.
func (l *lock) unsupported(mode ecosystems.Origin) *ecosystems.Problem {
	switch {
	case l.name == binaryName:
		code := lockkit.ByMode(mode, codes.RedirectBunLockbUnsupported, codes.VendorBunLockbUnsupported)
		return diag.New(code, "%s is a binary lockfile, which only Bun can edit", binaryName).
			Fix("convert it with `bun install --save-text-lockfile --frozen-lockfile --lockfile-only`, " +
				"or use --mode agent")
	case l.version != 1 && l.version != 2:
		code := lockkit.ByMode(mode, codes.RedirectBunLockUnsupported, codes.VendorLockfileVersionUnsupported)
		return diag.New(code, "%s has lockfileVersion %d, and only 1 and 2 are known", lockName, l.version).
			Fix("upgrade Bun and socket-patch, or use --mode agent")
	}
	return nil
}
