package feed

import (
	"net/http"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/service/api"
)

const maxBatch = 500

type object = map[string]any

func organizations(*http.Request) any {
	return object{"organizations": object{Org: object{"id": Org, "name": Org, "plan": "free", "slug": Org}}}
}

func (f *Feed) batch(r *http.Request) any {
	var body struct{ Components []struct{ PURL string } }
	if !decode(r, &body) || len(body.Components) > maxBatch {
		return failure(http.StatusBadRequest)
	}
	briefs := map[driver.Key][]api.Brief{}
	for _, e := range f.all() {
		key := f.opts.Drivers.Key(e.pkg())
		briefs[key] = append(briefs[key], api.BriefOf(e.Patch))
	}
	packages := []object{}
	for _, c := range body.Components {
		pkg, err := ecosystems.ParsePURL(c.PURL)
		if found := briefs[f.opts.Drivers.Key(pkg)]; err == nil && found != nil {
			packages = append(packages, object{"purl": c.PURL, "patches": found})
		}
	}
	return object{"packages": packages, "canAccessPaidPatches": subscribed(r)}
}

func (e *Entry) pkg() ecosystems.Package {
	pkg, _ := ecosystems.ParsePURL(e.PURL) // the zero value matches no request
	return pkg
}

// isFor takes a purl with no version to mean every version.
func (f *Feed) isFor(e *Entry, purl string) bool {
	want, err := ecosystems.ParsePURL(purl)
	if want.Version == "" {
		want.Version = e.pkg().Version
	}
	return err == nil && f.opts.Drivers.Key(want) == f.opts.Drivers.Key(e.pkg())
}

func fixes(e *Entry, id string) bool {
	same := func(other string) bool { return strings.EqualFold(id, other) }
	for advisory, v := range e.Vulnerabilities {
		if same(advisory) || slices.ContainsFunc(v.CVEs, same) {
			return true
		}
	}
	return false
}

func (f *Feed) search(matches func(*Entry, string) bool) func(*http.Request) any {
	return func(r *http.Request) any {
		patches := []object{}
		for _, e := range f.all() {
			if matches(e, r.PathValue("id")) {
				patches = append(patches, e.summary())
			}
		}
		return object{"patches": patches, "canAccessPaidPatches": subscribed(r)}
	}
}

func (e *Entry) summary() object {
	vulnerabilities := object{}
	for id, v := range e.Vulnerabilities {
		v.CVEs = append([]string{}, v.CVEs...)
		vulnerabilities[id] = v
	}
	return object{
		"uuid": e.UUID, "purl": e.PURL, "publishedAt": e.ExportedAt, "description": e.Description,
		"license": e.License, "tier": e.Tier, "vulnerabilities": vulnerabilities,
	}
}

func (f *Feed) view(r *http.Request) any {
	e := f.find(r.PathValue("uuid"))
	switch {
	case e == nil:
		return failure(http.StatusNotFound)
	case !e.openTo(r):
		return failure(http.StatusForbidden)
	}
	files := object{}
	for key, change := range e.Files {
		file := object{"afterHash": change.After}
		if change.Before != "" {
			file["beforeHash"] = change.Before
		}
		if change.BeforeMode != change.AfterMode {
			file["beforeMode"] = change.BeforeMode
			file["afterMode"] = change.AfterMode
		}
		for member, hash := range map[string]string{"blobContent": change.After, "beforeBlobContent": change.Before} {
			if data, ok := e.Blobs[hash]; ok {
				file[member] = append([]byte{}, data...) // nil would be sent as null
			}
		}
		files[key] = file
	}
	answer := e.summary()
	answer["files"] = files
	if e.From != "" {
		answer["from"] = e.From
	}
	return answer
}

func (f *Feed) blob(r *http.Request) any {
	for _, e := range f.all() {
		if data, ok := e.Blobs[r.PathValue("hash")]; ok && e.openTo(r) {
			return data
		}
	}
	return failure(http.StatusNotFound)
}

func (f *Feed) diff(r *http.Request) any {
	if e := f.find(r.PathValue("uuid")); e != nil && e.Diff != nil && e.openTo(r) {
		return e.Diff
	}
	return failure(http.StatusNotFound)
}
