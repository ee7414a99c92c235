// Package attest turns verified patches into an OpenVEX document.
package attest

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/internal/verdict"
)

// Context identifies the version of OpenVEX.
const Context = "https://openvex.dev/ns/v0.2.0"

// A Document is OpenVEX.
type Document struct {
	Context    string      `json:"@context"`
	ID         string      `json:"@id"`
	Author     string      `json:"author"`
	Timestamp  string      `json:"timestamp"`
	Version    int         `json:"version"`
	Tooling    string      `json:"tooling"`
	Statements []Statement `json:"statements"`
}

// A Statement clears a product's patched packages of one advisory.
type Statement struct {
	Vulnerability struct {
		Name    string   `json:"name"`
		Aliases []string `json:"aliases,omitempty"`
	} `json:"vulnerability"`
	Timestamp     string      `json:"timestamp"`
	Products      []Component `json:"products"`
	Status        string      `json:"status"`
	Justification string      `json:"justification"`
	Impact        string      `json:"impact_statement"`
}

// A Component is a product or a package in it.
type Component struct {
	ID            string      `json:"@id"`
	Subcomponents []Component `json:"subcomponents,omitempty"`
}

// A Policy says what may stand in for evidence.
type Policy struct {
	// NoVerify takes the hashes on trust.
	NoVerify bool
	// JustPinned reports whether the install may lag behind a patch's pin.
	JustPinned func(survey.Known) bool
}

// Objection returns why a patch cannot be attested, or nil if it can.
func (p Policy) Objection(v verdict.Verdict) *diag.Error {
	hashed := !p.NoVerify && (p.JustPinned == nil || !p.JustPinned(v.Known))
	switch {
	case v.Lock != nil:
		return v.Lock
	case v.Gone:
		return diag.New(codes.PackageNotFound, "%w", v.Note)
	case v.Source != nil: // it goes by the same purl, so a statement would cover it
		return v.Source
	case v.Artifact != nil && !p.NoVerify:
		return v.Artifact
	case v.Unrecorded != nil:
		return v.Unrecorded
	case v.Diff != nil:
		return v.Diff
	case v.Copies == 0 && v.Mode != driver.Vendored && hashed && v.Result != verdict.NotInEffect:
		return diag.New(codes.PackageNotFound, "%s is not installed, so there is nothing to check", v.Package).
			Fix("install first")
	case v.Install != nil && hashed:
		return v.Install
	case v.Hook != nil:
		return v.Hook
	case v.Mode == driver.Agent && !v.Hooked:
		return diag.New(codes.EcosystemNotSetup, "the next install would undo the patch for %s", v.Package).
			Fix("run `socket-patch setup`, or list %q under setup.manual in the manifest", v.Package.Type)
	}
	return nil
}

// Build makes one statement for each advisory that the patches fix.
func Build(patches []survey.Known, product, id, tooling string, now time.Time) Document {
	doc := Document{Context: Context, ID: id, Author: "Socket", Timestamp: now.UTC().Format(time.RFC3339), Version: 1, Tooling: tooling}
	fixes := map[string][]survey.Known{}
	for _, k := range patches {
		for advisory := range k.Vulnerabilities {
			fixes[advisory] = append(fixes[advisory], k)
		}
	}
	suffix := map[driver.Mode]string{driver.Vendored: " (vendored)", driver.Hosted: " (redirected)"}
	for _, advisory := range slices.Sorted(maps.Keys(fixes)) {
		var aliases, impacts []string
		subject := Component{ID: product}
		for _, k := range fixes[advisory] {
			aliases = append(aliases, k.Vulnerabilities[advisory].CVEs...)
			impacts = append(impacts, "Patched via Socket patch "+k.UUID+suffix[k.Mode])
			// Several projects may have the same patch.
			if !slices.ContainsFunc(subject.Subcomponents, func(c Component) bool { return c.ID == k.PURL }) {
				subject.Subcomponents = append(subject.Subcomponents, Component{ID: k.PURL})
			}
		}
		s := Statement{
			Timestamp: doc.Timestamp, Products: []Component{subject}, Impact: strings.Join(sorted(impacts), "; "),
			Status: "not_affected", Justification: "inline_mitigations_already_exist",
		}
		s.Vulnerability.Name, s.Vulnerability.Aliases = advisory, slices.DeleteFunc(sorted(aliases), func(id string) bool { return id == advisory })
		doc.Statements = append(doc.Statements, s)
	}
	return doc
}

func sorted(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }
