package jsr

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/archive/tarball"
	"github.com/socketpatch/socket-patch/internal/base/parallel"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver/login"
	"github.com/socketpatch/socket-patch/internal/patch"
)

const maxDownloads = 8

// A list is what the registry says of a release. The lock has its digest.
type list struct {
	// Files has each name with a slash before it.
	Files map[string]struct {
		Size     int64  `json:"size"`
		Checksum string `json:"checksum"`
	} `json:"manifest"`
	Exports json.RawMessage `json:"exports"`
}

func parseList(data []byte) (l list, err error) {
	err = json.Unmarshal(data, &l)
	return l, err
}

// registryFor returns JSR_URL, or else the registry from which Deno has fetched
// a release, or any other of the project's.
func registryFor(p ecosystems.Project, pkg ecosystems.Package) (string, error) {
	if chosen := chosenRegistry(p); chosen != "" {
		return chosen, nil
	}
	for _, e := range append([]ecosystems.Entry{{Package: pkg}}, p.Entries()...) {
		if s, ok := storeOf(p, canonical(e.Package)); ok {
			return s.registry, nil
		}
	}
	return "", diag.New("", "nothing that Deno has downloaded shows which registry serves %s", pkg).
		Fix("run `deno install`, or set JSR_URL")
}

// Published returns the address of the release's list.
func (eco) Published(p ecosystems.Project, e ecosystems.Entry) (string, error) {
	if err := checkRelease(e.Package); err != nil {
		return "", err
	}
	registry, err := registryFor(p, e.Package)
	return registry + "/" + listName(canonical(e.Package)), err
}

func (eco) Collect(address string, data []byte, get func(string) ([]byte, error)) (ecosystems.Tree, error) {
	l, err := parseList(data)
	if err == nil {
		err = l.check()
	}
	if err != nil {
		return nil, diag.New(codes.BadResponse, "the registry's list of files cannot be used: %w", err).
			Fix("check JSR_URL")
	}
	names := slices.Sorted(maps.Keys(l.Files))
	contents := make([][]byte, len(names))
	err = parallel.Try(len(names), maxDownloads, func(i int) (err error) {
		contents[i], err = get(strings.TrimSuffix(address, listSuffix) + escape(names[i]))
		if err == nil && "sha256-"+patch.SHA256(contents[i]) != l.Files[names[i]].Checksum {
			return diag.New(codes.IntegrityMismatch, "%s does not have the digest that the registry lists",
				names[i][1:]).Fix("check the registry")
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	files := ecosystems.Tree{exportsFile: {Data: l.Exports}}
	for i, name := range names {
		files[name[1:]] = ecosystems.File{Data: contents[i]}
	}
	return files, nil
}

// check holds a release to the limits of an archive, before any file is fetched.
func (l list) check() error {
	if len(l.Files) == 0 || len(l.Files) > tarball.MaxEntries {
		return fmt.Errorf("it has %d files, and not from 1 to %d", len(l.Files), tarball.MaxEntries)
	}
	room := int64(tarball.MaxUnpacked)
	for name, file := range l.Files {
		if inner, ok := strings.CutPrefix(name, "/"); !ok || !patch.IsLocal(inner) {
			return fmt.Errorf("it has the unsafe name %q", name)
		}
		if file.Size < 0 || file.Size > room {
			return fmt.Errorf("its files pass the limit of %d MiB", tarball.MaxUnpacked>>20)
		}
		room -= file.Size
	}
	return nil
}

// credentials reads DENO_AUTH_TOKENS, which is TOKEN@HOST;USER:PASSWORD@HOST.
func credentials(p ecosystems.Project, address string) string {
	target, err := url.Parse(address)
	if err != nil {
		return ""
	}
	for entry := range strings.SplitSeq(p.Getenv("DENO_AUTH_TOKENS"), ";") {
		secret, ok := strings.CutSuffix(strings.TrimSpace(entry), "@"+target.Host)
		if !ok {
			continue
		}
		if user, password, isPair := strings.Cut(secret, ":"); isPair {
			return login.Basic(user, password)
		}
		return "Bearer " + secret
	}
	return ""
}

func credentialsRemedy(ecosystems.Project, string) string {
	return "add TOKEN@HOST to DENO_AUTH_TOKENS"
}
