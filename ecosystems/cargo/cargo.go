// Package cargo gives other programs the ecosystem of Rust crates.
package cargo

import (
	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/cargo"
)

// New returns the ecosystem. It is also a Bookkeeper.
func New() ecosystems.Ecosystem { return cargo.New() }
