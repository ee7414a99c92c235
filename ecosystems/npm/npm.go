// Package npm gives other programs the ecosystem of npm, pnpm, Yarn, Bun, vlt and Deno.
package npm

import (
	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/npm"
)

// New returns the ecosystem. It is also an Unsharer.
func New() ecosystems.Ecosystem { return npm.New() }
