package pins

import (
	"encoding/json"
	"io/fs"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/lockfile"
	"github.com/socketpatch/socket-patch/internal/drivers/internal/pinning"
	"github.com/socketpatch/socket-patch/internal/state/ledger"
)

// The kinds of edit. Each has the gem's name for its key.
const (
	vendoredDeclaration = "gemfile_line"
	vendoredSpec        = "gemfile_lock_spec"
	vendoredChecksum    = "gemfile_lock_checksum"
	// vendoredRemote is the only one that the reference client lacks. It is made
	// only if the Gemfile does not show which registry the gem came from.
	vendoredRemote = "gemfile_lock_source"

	hostedPrefix      = "redirect_gemfile_"
	hostedDeclaration = hostedPrefix + "source_block"
	hostedChecksum    = hostedPrefix + "lock_checksum"
	hostedDependency  = hostedPrefix + "lock_dependency_pin"
	hostedRemote      = hostedPrefix + "lock_gem_source"
)

// A change is a text before and after a pin. One that was added has no original.
type change struct{ original, pinned string }

// A record is the way back from one pin. Any part may be unknown, and so empty.
type record struct {
	declaration, dependency, checksum, remote change
}

// edits returns a record in the ledger's terms. spec is the one that was moved.
func (p *Project) edits(r record, mode ecosystems.Origin, spec *lockfile.Spec) (edits []ecosystems.Edit) {
	add := func(file, kind string, c change) {
		if c.original != c.pinned {
			e := pinning.TextEdit(kind, spec.Name, c.original, c.pinned)
			e.File = file
			edits = append(edits, e)
		}
	}
	if mode == ecosystems.Hosted {
		add(p.GemfileName, hostedDeclaration, r.declaration)
		add(p.LockName, hostedChecksum, r.checksum)
		add(p.LockName, hostedDependency, r.dependency)
		add(p.LockName, hostedRemote, r.remote)
		return edits
	}
	add(p.GemfileName, vendoredDeclaration, r.declaration)
	original := slices.Clone(spec.Lines)
	if r.dependency.original != "" {
		original = append(original, "  "+r.dependency.original)
	}
	pinned := append(lockfile.Section(lockfile.Path, r.remote.pinned, spec), "  "+r.dependency.pinned)
	edits = append(edits, ecosystems.Edit{
		File: p.LockName, Kind: vendoredSpec, Action: "rewritten", Key: spec.Name,
		Original: encode(original), New: encode(pinned),
	})
	add(p.LockName, vendoredChecksum, change{original: "  " + r.checksum.original, pinned: "  " + r.checksum.pinned})
	if r.remote.original != p.remoteFor(spec.Name, "") {
		add(p.LockName, vendoredRemote, r.remote)
	}
	return edits
}

func encode(lines []string) json.RawMessage {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(lines) // strings always encode
	return json.RawMessage(strings.TrimSpace(out.String()))
}

// recordOf gathers the way back from a ledger's edits. The oldest of each kind
// starts from the registry: the reference client appends more for a newer
// patch. After a merge there may be those of another branch's patch, so the
// ones that lead to this very patch are preferred.
func recordOf(edits []ecosystems.Edit, name, label, uuid string) (r record) {
	take := func(into *change, c change) {
		if into.pinned == "" || !strings.Contains(into.pinned, uuid) && strings.Contains(c.pinned, uuid) {
			*into = c
		}
	}
	for _, e := range edits {
		c := change{original: pinning.Text(e.Original), pinned: pinning.Text(e.New)}
		line := change{original: strings.TrimSpace(c.original), pinned: strings.TrimSpace(c.pinned)}
		switch {
		case e.Key != name:
		case e.Kind == vendoredDeclaration, e.Kind == hostedDeclaration:
			take(&r.declaration, c)
		case e.Kind == vendoredRemote, e.Kind == hostedRemote:
			take(&r.remote, c)
		case e.Kind == hostedDependency:
			take(&r.dependency, line)
		case e.Kind == vendoredSpec:
			take(&r.dependency, change{original: dependencyIn(e.Original), pinned: dependencyIn(e.New)})
		case (e.Kind == vendoredChecksum || e.Kind == hostedChecksum) && strings.HasPrefix(line.pinned, label):
			take(&r.checksum, line)
		}
	}
	return r
}

// dependencyIn returns the line of DEPENDENCIES that ends a list of lines, or "".
func dependencyIn(list json.RawMessage) string {
	var lines []string
	if json.Unmarshal(list, &lines) != nil || len(lines) == 0 || strings.HasPrefix(lines[len(lines)-1], "    ") {
		return ""
	}
	return strings.TrimSpace(lines[len(lines)-1])
}

// forget drops some gems' edits from a ledger's list.
func forget(edits *[]ecosystems.Edit, names map[string]bool) {
	*edits = slices.DeleteFunc(*edits, func(e ecosystems.Edit) bool {
		return names[e.Key] && (strings.HasPrefix(e.Kind, "gemfile_") || strings.HasPrefix(e.Kind, hostedPrefix))
	})
}

// supersede adds edits to a ledger's list. The older ones of the same gems are
// those of pins that a checkout took away.
func supersede(edits *[]ecosystems.Edit, added []ecosystems.Edit) {
	names := map[string]bool{}
	for _, e := range added {
		names[e.Key] = true
	}
	forget(edits, names)
	*edits = append(*edits, added...)
}

// RegistryOf returns the address of the registry that publishes a gem, or "". For
// one that is pinned, a ledger may know better than the Gemfile.
func (p *Project) RegistryOf(fsys fs.FS, pkg ecosystems.Package) string {
	for _, s := range p.Lock.Named(pkg.Name) {
		if lockedAt(s.Source).origin == ecosystems.Registry {
			return s.Source.Remote()
		}
	}
	var edits []ecosystems.Edit
	if hosted, err := ledger.ReadHosted(fsys); err == nil {
		edits = hosted.Edits
	}
	if vendored, err := ledger.ReadVendored(fsys); err == nil {
		for _, entry := range vendored.Entries {
			edits = append(edits, entry.Edits...)
		}
	}
	return p.remoteFor(pkg.Name, recordOf(edits, pkg.Name, "", "").remote.original)
}
