package npm

import (
	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/ecosystems/npm/internal/packagelock"
)

// Formats is in the order in which vendoring prefers one lock to another.
func (eco) Formats() []ecosystems.Format {
	return []ecosystems.Format{
		packagelock.Format{},
	}
}
