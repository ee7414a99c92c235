// Package cargo patches Rust crates.
//
//	agent     in place, in the directory that `cargo vendor` wrote
//	vendored  a [patch] path in .cargo/config.toml, and a lock entry with no source
//	hosted    a registry in .cargo/config.toml, named by a [patch] entry in
//	          Cargo.toml, with its checksum in Cargo.lock
//
// The reference client names the registry in each declaration instead. Such a
// pin is read and taken back, but not written: it reaches no other crate's use
// of the release, and it makes cargo refuse every upgrade.
//
// A build without --locked rewrites the lock to suit the other files, so the
// lock cannot guard a change of mode. The manifest does: cargo stops at one
// that names a registry which the configuration lacks. Hence it names a
// registry before anything else changes and stops naming it after everything
// else has, and in between the project builds patched or not at all.
package cargo

import (
	"errors"
	"io/fs"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

const purlType = "cargo"

// The lock changes between the last two, in txn.Switch.
const (
	declarePhase   = ecosystems.Before
	configPhase    = ecosystems.Before + 1
	undeclarePhase = ecosystems.After
)

// New returns the ecosystem of pkg:cargo packages.
func New() ecosystems.Ecosystem { return eco{} }

type eco struct{}

func (eco) Type() string { return purlType }

func (eco) Formats() []ecosystems.Format { return []ecosystems.Format{format{}} }

// identify reads the crate that a lock entry or a [package] table names.
func identify(table *tomledit.Node) ecosystems.Package {
	return ecosystems.NewPackage(purlType, table.Str("name"), table.Str("version"))
}

func dirName(pkg ecosystems.Package) string { return pkg.Name + "-" + pkg.Version }

// readOptional returns nil if there is no such file.
func readOptional(fsys fs.FS, name string) (*tomledit.Doc, error) {
	doc, err := tomledit.Read(fsys, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, diag.New(codes.RedirectCargoUnparseable, "%w", err)
	}
	return doc, nil
}
