package npm

import (
	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/berry"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/bun"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/packagelock"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/pnpm"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/yarn"
)

// Formats is in the order in which vendoring prefers one lock to another.
func (eco) Formats() []ecosystems.Format {
	return []ecosystems.Format{
		bun.Format{},
		pnpm.Format{},
		berry.Format{},
		yarn.Format{},
		packagelock.Format{},
	}
}
