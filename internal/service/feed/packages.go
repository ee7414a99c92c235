package feed

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/socketpatch/socket-patch/ecosystems"
)

func (f *Feed) references(r *http.Request) any {
	var body struct{ UUIDs []string }
	if !decode(r, &body) {
		return failure(http.StatusBadRequest)
	}
	results := object{}
	for _, uuid := range body.UUIDs {
		results[uuid] = f.reference(r, f.find(uuid))
	}
	return object{"results": results}
}

func (f *Feed) reference(r *http.Request, e *Entry) object {
	switch {
	case e == nil:
		return object{"status": "not_found"}
	case !e.openTo(r):
		return object{"status": "forbidden"}
	case e.Status != "" || e.Archive == nil:
		return object{"status": cmp.Or(e.Status, "build_failed"), "purl": e.PURL}
	}
	address := f.ArchiveURL(f.base(r), e)
	override := e.Archive.Override
	if e.Archive.Registry != nil {
		own, _ := e.Archive.Registry(f.RegistryURL(f.base(r), e))
		override = &own
	}
	return object{
		"status": "granted", "purl": e.PURL, "url": address,
		"artifacts": artifacts(address, e.Archive.Digests), "registryOverride": override,
	}
}

// artifacts lists the archive and, apart from it, the digest of the zip that one
// package manager makes of it.
//
//rules:allow-name the patch API has these names
func artifacts(address string, digests ecosystems.Digests) []object {
	zipSum := digests.YarnBerry10c0
	digests.YarnBerry10c0 = ""
	list := []object{{"kind": "tarball", "url": address, "integrity": digests}}
	if zipSum != "" {
		list = append(list, object{"kind": "yarn-berry-zip", "integrity": object{"yarnBerry10c0": zipSum}})
	}
	return list
}

func (f *Feed) base(r *http.Request) string { return cmp.Or(f.opts.URL, "http://"+r.Host) }

// ArchiveURL returns where an entry's archive is, on a feed at base.
func (f *Feed) ArchiveURL(base string, e *Entry) string {
	return strings.TrimRight(base, "/") + (&url.URL{Path: f.archivePath(e)}).EscapedPath()
}

// grant is the secret in an address. It ends up in lockfiles, so it must survive
// a restart, and it has a uuid's form, as the patch service's does.
func (f *Feed) grant(subject string) string {
	mac := hmac.New(sha256.New, []byte(f.opts.Token))
	mac.Write([]byte(subject))
	sum := mac.Sum(nil)
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

func (f *Feed) archivePath(e *Entry) string {
	pkg := e.pkg()
	return path.Join("/patch", pkg.Type, pkg.Name, pkg.Version, f.grant(e.UUID), e.UUID, e.Archive.Name)
}

// download honours HEAD and ranges, with which uv and pip read a wheel's metadata.
func (f *Feed) download(w http.ResponseWriter, r *http.Request) {
	e := f.find(path.Base(path.Dir(r.URL.Path)))
	if e == nil || e.Archive == nil || !hmac.Equal([]byte(r.URL.Path), []byte(f.archivePath(e))) {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(e.Archive.Data))
}

const registryRoot = "/patch-registry"

// RegistryURL returns where the registry of an entry that has one is, on a feed at base.
func (f *Feed) RegistryURL(base string, e *Entry) string {
	return strings.TrimRight(base, "/") + f.registryPath(e)
}

// Settings returns the registries that clients in hosted mode must add to their
// package manager's settings, by the setting's name.
func (f *Feed) Settings(base string) map[string]string {
	settings := map[string]string{}
	for _, e := range f.all() {
		if e.Archive != nil && e.Archive.Setting != "" {
			settings[e.Archive.Setting] = f.RegistryURL(base, e)
		}
	}
	return settings
}

func (f *Feed) registryPath(e *Entry) string {
	typ := e.pkg().Type
	if e.Archive.Setting != "" {
		return path.Join(registryRoot, typ, f.grant(typ))
	}
	return path.Join(registryRoot, typ, f.grant(e.UUID), e.UUID)
}

// registry answers a package manager that installs from one.
func (f *Feed) registry(w http.ResponseWriter, r *http.Request) {
	for _, e := range f.all() {
		if e.Archive == nil || e.Archive.Registry == nil {
			continue
		}
		root := f.registryPath(e) + "/"
		if len(r.URL.Path) < len(root) || !hmac.Equal([]byte(r.URL.Path[:len(root)]), []byte(root)) {
			continue
		}
		_, answers := e.Archive.Registry(f.RegistryURL(f.base(r), e))
		if answer, ok := answers[r.URL.Path[len(root):]]; ok {
			w.Header().Set("Content-Type", "application/octet-stream")
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(answer))
			return
		}
	}
	http.NotFound(w, r)
}
