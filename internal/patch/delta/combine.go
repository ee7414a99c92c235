package delta

import (
	"maps"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/patch"
)

// Combine returns an own patch, not yet sealed, that does and claims all that
// several records of one release do. It also names the files that conflict.
func Combine(purl string, records []patch.Record, blobs map[string][]byte) (patch.Patch, []string, error) {
	var deltas []Delta
	keyPrefix := ""
	for _, r := range records {
		deltas = append(deltas, Of(r, blobs))
		if files := r.List(); len(files) > 0 && !slices.ContainsFunc(files, hasBareKey) {
			keyPrefix = strings.TrimSuffix(files[0].Key, files[0].Name)
		}
	}
	joined, conflicts := Join(deltas...)
	p, err := joined.Patch(purl, keyPrefix)
	p.Description = Describe(records)
	for _, r := range records {
		// A proved fix of an advisory is not called into doubt by a second one.
		claims := maps.Clone(r.Vulnerabilities)
		maps.DeleteFunc(claims, func(id string, v patch.Vulnerability) bool {
			first, claimed := p.Vulnerabilities[id]
			return claimed && !first.Unproved() && (v.Unproved() || first.Summary != "")
		})
		maps.Copy(p.Vulnerabilities, claims)
	}
	return p, conflicts, err
}

// Describe joins the descriptions of records.
func Describe(records []patch.Record) string {
	var all []string
	for _, r := range records {
		if !strings.Contains(strings.Join(all, "; "), r.Description) {
			all = append(all, r.Description)
		}
	}
	return strings.Join(all, "; ")
}

func hasBareKey(f patch.File) bool { return f.Key == f.Name }
