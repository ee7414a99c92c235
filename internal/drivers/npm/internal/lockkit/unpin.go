package lockkit

import (
	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
)

// OriginalUnknown warns that file now lists the registry's release of the
// pin's package without a digest.
func OriginalUnknown(pin *ecosystems.Pin, file, remedy string) {
	pin.Warn(diag.New(ecosystems.OriginalUnknown,
		"no ledger holds the registry's digest for %s, so %s now lists it without one", pin.Package, file).
		Fix("%s", remedy))
}

// Edited reports whether the user has given an entry that we pinned a source of
// their own. original is where the entry came from before the pin.
func Edited(e ecosystems.Entry, original string) bool {
	if e.Origin != ecosystems.Registry {
		return e.Origin == ecosystems.Foreign
	}
	return e.Location != "" && e.Location != original && !namesRelease(e.Location, e.Package)
}

// LeftAlone warns of an Edited entry. Its edits stay in the ledger, since they
// hold the only way back if the user's edit is undone.
func LeftAlone(pin *ecosystems.Pin, e ecosystems.Entry) {
	pin.Warn(diag.New(codes.VendorLockEntryDrifted,
		"%s in %s was edited after %s was pinned, and is left as it is", e.Key, e.File, pin.Package).
		Fix("if you undo that edit, run this again"))
}
