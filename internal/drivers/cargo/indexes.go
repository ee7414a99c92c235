package cargo

import (
	"strings"

	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

// These spare a search of a whole file for each crate.
var (
	lockedByName = &tomledit.Index{
		List: func(lock *tomledit.Doc) []*tomledit.Node { return lock.Get("package").Items() },
		Name: func(entry *tomledit.Node) string { return entry.Str("name") },
	}
	// A reference is "NAME VERSION (SOURCE)", cut short as far as that leaves no doubt.
	referencesByName = &tomledit.Index{
		List: func(lock *tomledit.Doc) (references []*tomledit.Node) {
			for _, entry := range lock.Get("package").Items() {
				references = append(references, entry.Get("dependencies").Items()...)
			}
			return references
		},
		Name: func(reference *tomledit.Node) string {
			name, _, _ := strings.Cut(reference.Str(), " ")
			return name
		},
	}
	dependenciesByCrate = &tomledit.Index{List: dependencies, Name: crateName}
	patchesByCrate      = &tomledit.Index{List: patchEntries, Name: crateName}
	registriesByIndex   = &tomledit.Index{
		List: func(config *tomledit.Doc) []*tomledit.Node { return config.Get("registries").Items() },
		Name: func(registry *tomledit.Node) string { return registry.Str("index") },
	}
)
