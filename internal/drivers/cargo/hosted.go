package cargo

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

// The names that the reference client uses in the hosted ledger.
const (
	kindRegistry    = "redirect_cargo_registry"
	kindDeclaration = "redirect_cargo_toml_dep"
	kindLocked      = "redirect_cargo_lock_entry"
)

func (e editor) host(pin *ecosystems.Pin, entry *tomledit.Node) *ecosystems.Problem {
	to, problem := hostedOrigin(pin)
	declared, ambiguous := e.declarationsOf(pin.Package)
	if problem = cmp.Or(problem, e.checkReach(pin.Package, declared, ambiguous)); problem != nil {
		problem.Code = "redirect_cargo_" + problem.Code
		return problem.Fix("use --mode vendored")
	}
	name := registryName(pin.UUID)
	if e.config.Str("registries", name, "index") != to.Source {
		e.config.Set(tomledit.Quote(to.Source), "registries", name, "index")
		section := "[registries." + name + "]\nindex = " + tomledit.Quote(to.Source) + "\n"
		e.record(pin, ecosystems.Edit{File: e.config.Name, Kind: kindRegistry, Action: "added", Key: name, New: quote(section)})
	}
	rewritten := func(file, kind, key, before, after string) {
		if before != after {
			e.record(pin, ecosystems.Edit{File: file, Kind: kind, Action: "rewritten", Key: key, Original: quote(before), New: quote(after)})
		}
	}
	for _, c := range declared {
		before, after := c.lines(func() { c.setRegistry(name) })
		rewritten(c.manifest.Name, kindDeclaration, pin.Package.Name, before, after)
	}
	before, after := e.lock.move(entry, to)
	rewritten(lockName, kindLocked, ledgerKey(pin.Package), before, after)
	return nil
}

func hostedOrigin(pin *ecosystems.Pin) (origin, *ecosystems.Problem) {
	override := cmp.Or(pin.Override, &ecosystems.Override{})
	to := origin{override.IndexURL, strings.ToLower(cmp.Or(override.Identifiers["cargoCksumSha256"], pin.Digests.SHA256))}
	isOdd := func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\\' }
	switch {
	case override.Kind != "cargo-sparse":
		return to, diag.New(codes.MissingOverride, "the patch service has no registry for %s", pin.Package)
	case !patch.IsUUID(pin.UUID):
		return to, diag.New(codes.InvalidUUID, "%q is not a patch uuid", pin.UUID)
	case !isSparse(to.Source) || !strings.EqualFold(cmp.Or(indexUUID(to.Source), pin.UUID), pin.UUID) || strings.ContainsFunc(to.Source, isOdd):
		return to, diag.New(codes.InvalidIndexURL, "the patch service did not name a sparse index of patch %s", pin.UUID)
	case to.Checksum == "":
		return to, diag.New(codes.MissingCksum, "the patch service gave no checksum for %s", pin.Package)
	case !patch.IsHash(to.Checksum):
		return to, diag.New(codes.InvalidCksum, "the patch service gave %q as the sha256 of %s", to.Checksum, pin.Package)
	}
	return to, nil
}

// checkReach refuses a pin that would not move every use of pkg. A registry is
// chosen by each declaration, and only the project's own can be changed.
func (w *workspace) checkReach(pkg ecosystems.Package, declared []declaration, ambiguous bool) *ecosystems.Problem {
	switch {
	case len(declared) == 0:
		return diag.New(codes.TOMLDepNotFound, "no %s of the project declares %s", manifestName, pkg)
	case ambiguous:
		return diag.New(codes.TOMLDepUnrewritable, "a declaration of %s could mean %s or another locked version", pkg.Name, pkg.Version)
	case slices.ContainsFunc(declared, declaration.elsewhere):
		return diag.New(codes.TOMLDepUnrewritable, "%s is declared with a path, a repository or a registry", pkg.Name)
	}
	for _, entry := range w.lock.packages() {
		if slices.Contains(w.lock.uses(entry, pkg.Name), pkg.Version) && !w.hasManifest(entry) {
			return diag.New(codes.TransitiveDependents, "%s also depends on %s, and would still get it unpatched", identify(entry), pkg)
		}
	}
	return nil
}

func (w *workspace) hasManifest(entry *tomledit.Node) bool {
	describes := func(m *tomledit.Doc) bool { return m.Str("package", "name") == entry.Str("name") }
	return entry.Get("source") == nil && slices.ContainsFunc(w.manifests, describes)
}

func (e editor) unhost(pin *ecosystems.Pin) {
	pkg := pin.Package
	original, registries := e.hostedHistory(pin)
	entries := e.lock.find(pkg)
	if i := slices.IndexFunc(entries, func(n *tomledit.Node) bool { return e.hostedUUID(n.Str("source")) != "" }); i >= 0 {
		registries[registryName(e.hostedUUID(entries[i].Str("source")))] = true
		if slices.ContainsFunc(entries, func(n *tomledit.Node) bool { return isPublic(n.Str("source")) }) {
			e.lock.merge(entries[i])
		} else {
			e.restore(pin, entries[i], original)
		}
	}
	isOurs := func(edit ecosystems.Edit) bool {
		_, named, _ := strings.Cut(string(edit.New), registryPrefix)
		return edit.Kind == kindLocked && edit.Key == ledgerKey(pkg) ||
			(edit.Kind == kindRegistry || edit.Kind == kindDeclaration) && registries[registryName(named[:min(len(named), uuidLength)])]
	}
	undone := slices.DeleteFunc(slices.Clone(e.d.Ledger.Hosted), func(edit ecosystems.Edit) bool { return !isOurs(edit) })
	e.d.Ledger.Hosted = slices.DeleteFunc(e.d.Ledger.Hosted, isOurs)
	e.undeclare(pkg, registries, undone)
	for _, registry := range e.config.Get("registries").Items() {
		if registries[registry.Key] {
			e.config.Delete(registry.Path()...)
		}
	}
}

const uuidLength = 36

// hostedHistory reads from the ledger where a crate came from at first, and
// the registry of each revision of its patch since.
func (e editor) hostedHistory(pin *ecosystems.Pin) (original origin, registries map[string]bool) {
	registries = map[string]bool{registryName(pin.UUID): pin.UUID != ""}
	for _, edit := range e.d.Ledger.Hosted {
		if edit.Kind != kindLocked || edit.Key != ledgerKey(pin.Package) {
			continue
		}
		if from := recordedOrigin(edit.Original); isPublic(from.Source) {
			original = from
		}
		if uuid := e.hostedUUID(recordedOrigin(edit.New).Source); uuid != "" {
			registries[registryName(uuid)] = true
		}
	}
	return original, registries
}

func recordedOrigin(section []byte) origin {
	doc, err := tomledit.Parse(lockName, gjson.ParseBytes(section).Str)
	if err != nil {
		return origin{}
	}
	return originOf(doc.Get("package", "0"))
}

// undeclare takes the registries out of pkg's declarations. The edits, which
// are in the text's order, tell how each was spelled.
func (e editor) undeclare(pkg ecosystems.Package, registries map[string]bool, edits []ecosystems.Edit) {
	for _, c := range e.declarations(pkg.Name) {
		if !registries[c.registry()] {
			continue
		}
		c.dropRegistry(func(long, short string) bool {
			for i, edit := range edits {
				original := strings.TrimSpace(gjson.ParseBytes(edit.Original).Str)
				if edit.File == c.manifest.Name && (original == strings.TrimSpace(long) || original == strings.TrimSpace(short)) {
					edits = slices.Delete(edits, i, i+1)
					return original == strings.TrimSpace(long)
				}
			}
			return false
		})
	}
}
