// Package findings reads the JSON reports of grype, trivy and osv-scanner.
package findings

import (
	"bytes"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
)

// A Finding is one flaw in one release, as the scanner spells them.
type Finding struct {
	Name, Version string
	// PURL may be empty.
	PURL string
	// IDs name the flaw.
	IDs []string
	// Fixed has the first fixed version of each line of releases.
	Fixed []string
}

// Parse reads a report. The name is for errors.
func Parse(name string, text []byte) ([]Finding, error) {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	switch report := gjson.ParseBytes(text); {
	case !gjson.ValidBytes(text):
	case report.Get("matches").Exists():
		return fromGrype(report), nil
	case report.Get("SchemaVersion").Exists() || report.Get("Results").Exists():
		return fromTrivy(report), nil
	case report.Get("results").Exists():
		return fromOSV(report), nil
	}
	return nil, diag.New(codes.FindingsInvalid, "%s is not a scanner's JSON report", name).
		Fix("make one with `grype -o json`, `trivy -f json` or `osv-scanner --format json`")
}

func texts(lists ...gjson.Result) (all []string) {
	for _, list := range lists {
		for _, value := range list.Array() {
			if value.Str != "" && !slices.Contains(all, value.Str) {
				all = append(all, value.Str)
			}
		}
	}
	return all
}

func fromGrype(report gjson.Result) (all []Finding) {
	for _, match := range report.Get("matches").Array() {
		all = append(all, Finding{
			Name:    match.Get("artifact.name").Str,
			Version: match.Get("artifact.version").Str,
			PURL:    match.Get("artifact.purl").Str,
			IDs:     texts(match.Get("vulnerability.id"), match.Get("relatedVulnerabilities.#.id")),
			Fixed:   texts(match.Get("vulnerability.fix.versions")),
		})
	}
	return all
}

func fromTrivy(report gjson.Result) (all []Finding) {
	for _, v := range report.Get("Results.#.Vulnerabilities|@flatten").Array() {
		all = append(all, Finding{
			Name:    v.Get("PkgName").Str,
			Version: v.Get("InstalledVersion").Str,
			PURL:    v.Get("PkgIdentifier.PURL").Str,
			IDs:     texts(v.Get("VulnerabilityID"), v.Get("VendorIDs")),
			Fixed:   strings.Fields(strings.ReplaceAll(v.Get("FixedVersion").Str, ",", " ")),
		})
	}
	return all
}

func fromOSV(report gjson.Result) (all []Finding) {
	for _, found := range report.Get("results.#.packages|@flatten").Array() {
		for _, v := range found.Get("vulnerabilities").Array() {
			f := Finding{
				Name:    found.Get("package.name").Str,
				Version: found.Get("package.version").Str,
				IDs:     texts(v.Get("id"), v.Get("aliases")),
			}
			// An advisory may be about several packages, and may name commits.
			for _, affected := range v.Get("affected").Array() {
				if other := affected.Get("package.name"); other.Exists() && !sameName(other.Str, f.Name) {
					continue
				}
				for _, r := range affected.Get("ranges").Array() {
					if r.Get("type").Str != "GIT" {
						f.Fixed = append(f.Fixed, texts(r.Get("events.#.fixed"))...)
					}
				}
			}
			all = append(all, f)
		}
	}
	return all
}

func sameName(a, b string) bool {
	plain := strings.NewReplacer("_", "-", ".", "-").Replace
	return strings.EqualFold(plain(a), plain(b))
}
