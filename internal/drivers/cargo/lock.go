package cargo

import (
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

const lockName = "Cargo.lock"

// A lockfile is a Cargo.lock.
type lockfile struct {
	*tomledit.Doc
	// moves are the edits that wait for settle.
	moves []splice.Edit
}

// An origin is the part of a lock entry that a pin changes, in the form that
// the vendored ledger keeps.
type origin struct {
	Source   string `json:"source"`
	Checksum string `json:"checksum,omitempty"`
}

func originOf(entry *tomledit.Node) origin { return origin{entry.Str("source"), entry.Str("checksum")} }

// isPublic reports whether source may be the default registry, which a lock
// names by its git index however it was fetched.
func isPublic(source string) bool {
	return strings.HasPrefix(source, "registry+") && standInUUID(source) == ""
}

// unsupported refuses version 1, which repeats each source in every reference
// and keeps checksums apart, and the versions to come.
func (l *lockfile) unsupported() *ecosystems.Problem {
	switch version := l.Str("version"); {
	case !slices.Contains([]string{"", "3", "4"}, version):
		return diag.New(codes.VendorLockfileVersionUnsupported, "%s has version %s, and the newest known is 4", lockName, version).
			Fix("upgrade socket-patch")
	case version == "" && l.Get("metadata") != nil:
		return diag.New(codes.VendorLockfileVersionUnsupported, "%s has the format of cargo 1.40 and older", lockName).
			Fix("run `cargo generate-lockfile`")
	}
	return nil
}

func (l *lockfile) packages() []*tomledit.Node { return l.Get("package").Items() }

// named returns the entries of every version of a crate.
func (l *lockfile) named(name string) []*tomledit.Node { return l.Find(lockedByName, name) }

// find returns pkg's entries, one for each source.
func (l *lockfile) find(pkg ecosystems.Package) []*tomledit.Node {
	return index.Filter(l.named(pkg.Name), func(entry *tomledit.Node) bool { return same(identify(entry), pkg) })
}

// uses returns the versions of a crate that entry depends on.
func (l *lockfile) uses(entry *tomledit.Node, name string) (versions []string) {
	for _, reference := range l.Find(referencesByName, name) {
		switch fields := strings.Fields(reference.Str()); {
		case reference.Start < entry.Start || reference.Start >= entry.End:
		case len(fields) > 1:
			versions = append(versions, fields[1])
		default:
			for _, only := range l.named(name) {
				versions = append(versions, only.Str("version"))
			}
		}
	}
	return versions
}

// move gives an entry another origin and returns its text before and after.
// The lock shows that once it is settled.
func (l *lockfile) move(entry *tomledit.Node, to origin) (before, after string) {
	part, edit := l.Section(entry)
	before = part.Text
	set := func(key, value, below string) {
		if value == "" {
			part.Delete("package", "0", key)
		} else if value != entry.Str(key) {
			part.Insert(tomledit.Quote(value), below, "package", "0", key)
		}
	}
	set("source", to.Source, "version")
	set("checksum", to.Checksum, "source")
	if part.Err != nil {
		l.Err = part.Err
	} else if e := edit(); e.Text != before {
		l.moves = append(l.moves, e)
	}
	l.redirect(identify(entry), entry.Str("source"), to.Source)
	return before, part.Text
}

// redirect changes the references that name a source, as they do for a release
// that the lock has from two.
func (l *lockfile) redirect(pkg ecosystems.Package, from, to string) {
	release := pkg.Name + " " + pkg.Version
	for _, reference := range l.Find(referencesByName, pkg.Name) {
		if from != "" && to != "" && reference.Str() == release+" ("+from+")" {
			l.SetLater(tomledit.Quote(release+" ("+to+")"), reference.Path()...)
		}
	}
}

// settle makes the moves. Entries taken before it are then out of date.
func (l *lockfile) settle() {
	l.Apply(l.moves...)
	l.moves = nil
	l.Flush()
}

// merge drops a hosted entry in favour of the registry's, which cargo added
// beside it for the crates that the pin did not reach.
func (l *lockfile) merge(hosted *tomledit.Node) {
	pkg := identify(hosted)
	l.settle()
	l.Delete(hosted.Path()...)
	release := pkg.Name + " " + pkg.Version
	short := release
	if len(l.named(pkg.Name)) == 1 {
		short = pkg.Name
	}
	for _, entry := range l.packages() {
		found := false
		for _, reference := range slices.Backward(entry.Get("dependencies").Items()) {
			switch {
			case !strings.HasPrefix(reference.Str(), release+" ("):
			case found:
				l.Delete(reference.Path()...)
			default:
				l.Set(tomledit.Quote(short), reference.Path()...)
				found = true
			}
		}
	}
}

// forgetUnused drops the note that cargo makes of a [patch] entry it passed over.
func (l *lockfile) forgetUnused(pkg ecosystems.Package) {
	for _, unused := range l.Get("patch", "unused").Items() {
		if same(identify(unused), pkg) {
			l.settle()
			l.Delete(unused.Path()...)
			return
		}
	}
}
