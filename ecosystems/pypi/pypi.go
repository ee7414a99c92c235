// Package pypi gives other programs the ecosystem of pip, uv, Poetry, PDM and Pipenv.
package pypi

import (
	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi"
)

// New returns the ecosystem. It is also a Bookkeeper and an Unsharer.
func New() ecosystems.Ecosystem { return pypi.New() }
