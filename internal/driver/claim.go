package driver

import (
	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// A Mode is how a package gets its patch.
type Mode string

// The modes.
const (
	Agent    Mode = "agent"
	Vendored Mode = "vendored"
	Hosted   Mode = "hosted"
	Native   Mode = "native"
)

// Origin is what the lock entries of a pin in this mode have.
func (m Mode) Origin() ecosystems.Origin {
	switch m {
	case Hosted:
		return ecosystems.Hosted
	case Vendored:
		return ecosystems.Vendored
	}
	return ecosystems.Registry
}

// A Claim is that a release is patched in a mode.
type Claim struct {
	Package ecosystems.Package
	Mode    Mode
	UUID    string
	// Files are those that the patch changes, if the project has its record.
	Files []patch.File
	// Entries are all that the locks have for the release, in any spelling.
	Entries []ecosystems.Entry
	// Edits are the vendored ledger's for the release; of a plan, as it leaves
	// them. They tell a setting of ours from one of the user's that a pin took over.
	Edits []ecosystems.Edit
}

// A Doubt stands against one claim.
//
// A pin that is merely damaged or respelled needs none. Its entry is Stale,
// with the reason and no remedy, and `fix` mends it by Unpin and Pin.
type Doubt struct {
	// Package is the claim's.
	Package ecosystems.Package
	Kind    DoubtKind
	// Problem has the cause and, for Ignored and Unreadable, the remedy.
	Problem *ecosystems.Problem
}

// A DoubtKind decides the verdict, and what `fix` does about it.
type DoubtKind int

const (
	// Ignored means that some way to install does not lead to the patch, and
	// that pinning again would not help. A new pin is written, with a warning.
	Ignored DoubtKind = iota + 1
	// HoldsBack means that something asks for a version which the pin keeps
	// from it. A new pin is refused. `fix` pins again if that ends the doubt,
	// and otherwise takes the pin out, so that the next install can upgrade.
	HoldsBack
	// Leftover means that the project no longer uses the release: only our
	// pin or our copy still names it.
	Leftover
	// Unreadable means that the claim cannot be checked.
	Unreadable
	// InTheWay means that the release is gone, and that what is left of its pin
	// breaks an install. `fix` takes that out.
	InTheWay
)
