// Package golang gives other programs the ecosystem of Go modules.
package golang

import (
	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/golang"
)

// New returns the ecosystem. It is also a Bookkeeper and an Unsharer.
func New() ecosystems.Ecosystem { return golang.New() }
