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
	address := f.ArchiveURL(cmp.Or(f.opts.URL, "http://"+r.Host), e)
	digests := e.Archive.Digests
	digests.YarnBerry10c0 = ""
	artifacts := []object{{"kind": "tarball", "url": address, "integrity": digests}}
	if sum := e.Archive.Digests.YarnBerry10c0; sum != "" {
		artifacts = append(artifacts, object{"kind": "yarn-berry-zip", "integrity": object{"yarnBerry10c0": sum}})
	}
	return object{"status": "granted", "purl": e.PURL, "url": address, "artifacts": artifacts, "registryOverride": e.Archive.Override}
}

// ArchiveURL returns where an entry's archive is, on a feed at base.
func (f *Feed) ArchiveURL(base string, e *Entry) string {
	return strings.TrimRight(base, "/") + (&url.URL{Path: f.archivePath(e)}).EscapedPath()
}

// archivePath ends up in lockfiles, so it must survive a restart. Its grant
// has a uuid's form, as the patch service's does.
func (f *Feed) archivePath(e *Entry) string {
	mac := hmac.New(sha256.New, []byte(f.opts.Token))
	mac.Write([]byte(e.UUID))
	sum := mac.Sum(nil)
	grant := fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
	pkg := e.pkg()
	return path.Join("/patch", pkg.Type, pkg.Name, pkg.Version, grant, e.UUID, e.Archive.Name)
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
