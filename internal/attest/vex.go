// Package attest turns verified patches into an OpenVEX document.
package attest

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/reconcile"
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
	// Hooked reports whether agent-mode patches of an ecosystem survive an install.
	Hooked func(ecosystem string) bool
	// NoVerify takes the hashes on trust.
	NoVerify bool
	// JustPinned reports whether the install may lag behind a patch's pin.
	JustPinned func(reconcile.Known) bool
}

// Objection returns why a patch cannot be attested, or nil if it can.
func (p Policy) Objection(v reconcile.Verdict) *diag.Error {
	hashed := !p.NoVerify && (p.JustPinned == nil || !p.JustPinned(v.Known))
	switch {
	case v.Lock != nil:
		return v.Lock
	case v.Source != nil: // it goes by the same purl, so a statement would cover it
		return v.Source
	case v.Artifact != nil && !p.NoVerify:
		return v.Artifact
	case v.Install != nil && hashed:
		return v.Install
	case len(v.Files) == 0:
		return diag.New(codes.NoFiles, "the project records no file for patch %s of %s", v.UUID, v.Package).Fix("get the patch again")
	case v.Copies == 0 && v.Mode != reconcile.Vendored && hashed:
		return diag.New(codes.PackageNotFound, "%s is not installed, so there is nothing to check", v.Package).Fix("install first")
	case v.Mode == reconcile.Agent && !p.Hooked(v.Package.Type):
		return diag.New(codes.EcosystemNotSetup, "the next install would undo the patch for %s", v.Package).
			Fix("run `socket-patch setup`, or list %q under setup.manual in the manifest", v.Package.Type)
	}
	return nil
}

// Build makes one statement for each advisory that the patches fix.
func Build(patches []reconcile.Known, product, id, tooling string, now time.Time) Document {
	doc := Document{Context: Context, ID: id, Author: "Socket", Timestamp: now.UTC().Format(time.RFC3339), Version: 1, Tooling: tooling}
	fixes := map[string][]reconcile.Known{}
	for _, k := range patches {
		for advisory := range k.Vulnerabilities {
			fixes[advisory] = append(fixes[advisory], k)
		}
	}
	suffix := map[reconcile.Mode]string{reconcile.Vendored: " (vendored)", reconcile.Hosted: " (redirected)"}
	for _, advisory := range slices.Sorted(maps.Keys(fixes)) {
		var aliases, impacts []string
		subject := Component{ID: product}
		for _, k := range fixes[advisory] {
			aliases = append(aliases, k.Vulnerabilities[advisory].CVEs...)
			impacts = append(impacts, "Patched via Socket patch "+k.UUID+suffix[k.Mode])
			subject.Subcomponents = append(subject.Subcomponents, Component{ID: k.PURL})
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
