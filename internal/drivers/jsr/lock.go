package jsr

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

const (
	scheme = "jsr:"
	// npmScope holds JSR's packages as it repacks them for npm.
	npmScope = "@jsr/"
	// newestLock is the version that Deno has written since 2.3.
	newestLock = 5
)

// lockedLinks is where the lock repeats the config's links.
var lockedLinks = []string{"workspace", "links"}

// A lock is a deno.lock. Without a document, it lists nothing.
type lock struct {
	*document
	// version, releases and links are what it had when it was read.
	version  int64
	releases map[ecosystems.Package]bool
	links    map[string]bool
}

func readLock(fsys fs.FS, name string) (lock, error) {
	if name == "" {
		return lock{}, nil
	}
	doc, err := readDocument(fsys, name)
	if errors.Is(err, fs.ErrNotExist) {
		return lock{}, nil
	}
	l := lock{document: doc, releases: map[ecosystems.Package]bool{}, links: map[string]bool{}}
	l.version = doc.get("version").Int()
	for _, e := range l.entries() {
		l.releases[e.Package] = true
	}
	for _, key := range l.names(lockedLinks...) {
		l.links[key] = true
	}
	return l, err
}

// tooNew is set for a lock whose entries may mean something else than they do today.
func (l lock) tooNew() *ecosystems.Problem {
	if l.version <= newestLock {
		return nil
	}
	return diag.New(codes.VendorLockfileVersionUnsupported, "%s has version %d, and the newest known is %d",
		l.name, l.version, newestLock).Fix("update socket-patch")
}

// table returns the members of "jsr", "npm" or "specifiers".
func (l lock) table(name string) gjson.Result {
	found := l.get(name)
	if l.version == 3 {
		found = l.get("packages", name)
	}
	if !found.IsObject() {
		return gjson.Result{}
	}
	return found
}

// entries lists what the lock takes from the registry.
func (l lock) entries() (all []ecosystems.Entry) {
	for id, value := range l.table("jsr").ForEach {
		pkg, ok := parseID(id.Str)
		if !ok {
			continue // Deno cannot fetch it either
		}
		e := ecosystems.Entry{Package: pkg, File: l.name, Key: id.Str}
		if digest := value.Get("integrity").Str; digest != "" {
			e.Integrity = "sha256:" + digest
		}
		all = append(all, e)
	}
	return all
}

func (l lock) lists(pkg ecosystems.Package) bool { return l.releases[pkg] }

func (l lock) listsLink(pkg ecosystems.Package) bool { return l.links[scheme+idOf(pkg)] }

// A lockedLink is the lock's entry for a link: what its config declares.
type lockedLink struct {
	Dependencies []string `json:"dependencies,omitempty"`
}

// needsOf returns the specifiers that the lock has for a release's dependencies.
func (l lock) needsOf(pkg ecosystems.Package) (needs []string) {
	if needs := l.names("workspace", "links", scheme+idOf(pkg), "dependencies"); needs != nil {
		return needs
	}
	for _, need := range jsonedit.Get(l.table("jsr").Raw, idOf(pkg), "dependencies").Array() {
		// The range is left out where the lock has only one for that package.
		for specifier := range l.table("specifiers").ForEach {
			if specifier.Str == need.Str || strings.HasPrefix(specifier.Str, need.Str+"@") {
				needs = append(needs, specifier.Str)
			}
		}
	}
	slices.Sort(needs)
	return needs
}

// A choice is the version that Deno took for a request.
type choice struct {
	request
	version string
}

func (l lock) choices() (all []choice) {
	for specifier, value := range l.table("specifiers").ForEach {
		for _, r := range requestsIn(specifier.Str) {
			// Version 3 repeats the name.
			all = append(all, choice{request: r, version: value.Str[strings.LastIndexByte(value.Str, '@')+1:]})
		}
	}
	return all
}

// npmTwins returns the repacked releases that the lock has. Its keys may go on with their peers.
func (l lock) npmTwins() map[string]bool {
	twins := map[string]bool{}
	for key := range l.table("npm").ForEach {
		if id, ok := strings.CutPrefix(key.Str, npmScope); ok {
			name, rest, _ := strings.Cut(id, "@")
			version, _, _ := strings.Cut(rest, "_")
			twins[npmScope+name+"@"+version] = true
		}
	}
	return twins
}

// npmTwin returns the NAME@VERSION of a release as JSR repacks it for npm.
func npmTwin(pkg ecosystems.Package) string {
	return npmScope + strings.Replace(idOf(pkg)[1:], "/", "__", 1)
}
