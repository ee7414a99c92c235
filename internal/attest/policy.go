// Package attest turns verified patches into an OpenVEX document.
package attest

import (
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/internal/verdict"
)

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
