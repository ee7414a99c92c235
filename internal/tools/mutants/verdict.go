package main

import (
	"path"
	"strings"
)

// verdictMutants each let a patch pass without one of its proofs.
func verdictMutants() (list []mutant) {
	add := func(file, name, old, new string) {
		list = append(list, mutant{name: "verdict: " + name, file: "internal/" + file, old: old, new: new})
	}
	// never makes a condition false, and leaves its operands in use.
	never := func(file, name, condition string) { add(file, name, condition, "false && "+condition) }

	const whole = "verdict/verdict.go"
	add(whole, "unknown passes", "v.Result != Unknown && ", "")
	add(whole, "locks not judged", "v.Lock = j.checkLocks(v)", "")
	add(whole, "artifact not judged", "v.Artifact = j.checkArtifact(v)", "")
	add(whole, "copies not judged", "v.Install = j.checkCopies(v)", "_ = j.checkCopies(v)")
	add(whole, "hook not judged", "v.Hook = j.checkHook(v)", "")
	add(whole, "record not judged", "v.Unrecorded = j.checkRecord(v)", "")

	const locks = "verdict/locks.go"
	never(locks, "an upgrade held back", "held != nil")
	never(locks, "a pin that is ignored", "ignored != nil")
	never(locks, "no pin at all", "!v.Pinned {\n\t\treturn repin")
	never(locks, "a stale pin", `e.Stale != ""`)
	never(locks, "an entry in another mode", "e.Origin != v.Mode.Origin()")
	never(locks, "an entry with another patch", "!slices.ContainsFunc(patches, isPinnedBy(e))")
	never(locks, "a driver that fails", "j.unexamined != nil")
	never(locks, "a driver that cannot tell", "unreadable != nil")
	never(locks, "a lock that is not read", "len(unread) > 0")
	add(locks, "a lock with another digest", " && !j.Rejects(e, b.Artifact)", "")
	never("survey/artifact.go", "an artifact without the patch", `file != ""`)
	add("survey/artifact.go", "an artifact that has changed", "same || !known", "true || same || !known")
	add("driver/key.go", "spellings compared as text", "Key{d.Canonical(pkg)}", "Key{pkg}")

	const copies = "verdict/copies.go"
	add(copies, "only the last copy", "first = cmp.Or(first, problem)", "first = problem")
	add(copies, "only the first file", "range v.List()", "range v.List()[:min(1, len(v.List()))]")
	add(copies, "a flawed file", "case hash == f.After:", "case hash != \"\":")
	add(copies, "a missing file", `hash == "" && j.eco.Omits != nil &&`, `hash == "" || j.eco.Omits != nil &&`)
	add(copies, "shared copies passed over", "c.Owner != ecosystems.Unused", "c.Owner == ecosystems.Private")
	never(copies, "a copy that the build ignores", `c.Stale != ""`)
	never(copies, "packages in archives", "j.eco.Installs.InArchives != nil")
	never(copies, "nothing installed", "j.eco.NothingInstalled()")
	never(copies, "an install older than its lock", "!j.Installed(other)")

	const upgrades = "verdict/upgrades.go"
	add(upgrades, "unseen taken for gone", "return seen && ", "return (seen || true) && ")
	add(upgrades, "gone beside an unread lock", "cmp.Or(first, j.unreadLocks(v))", "first")
	never(upgrades, "an upgrade with the flaw", "hash == f.Before")
	never(upgrades, "an upgrade not installed", "len(copies) == 0 {")
	never(upgrades, "an own patch left behind", "v.IsUsersWork() && (!its")
	return list
}

// ownerMutants each let agent mode write what is not the project's own copy.
func ownerMutants() (list []mutant) {
	add := func(file, name, old, new string) {
		list = append(list, mutant{name: "owner: " + name, file: "internal/" + file, old: old, new: new})
	}
	never := func(file, name, condition string) { add(file, name, condition, "false && "+condition) }

	never("reconcile/patch.go", "any owner is writable", "!isWritable(out.Copy):")
	never("reconcile/patch.go", "a link out of the copy", `!strings.HasPrefix(dir+"/", c.Dir+"/")`)
	never("reconcile/confirm.go", "a copy that has become a link", "err == nil && dir != c.Dir")
	add("reconcile/confirm.go", "a copy that has become another", "err = p.checks.run(p.tx, j.eco, c)", "")
	never("drivers/npm/owner.go", "npm's linked source", `home == "" && (o.sources`)
	add("drivers/npm/owner.go", "npm's shared store", "Dir: f.dir}", "Dir: f.dir, Owner: ecosystems.Private}")
	never("drivers/pypi/copies.go", "an editable install", `source != ""`)
	never("drivers/pypi/copies.go", "another project's environment", "!own {")
	add("drivers/golang/copies.go", "Go's module cache", "Owner: ecosystems.Cached", "Owner: ecosystems.Private")
	add("drivers/golang/copies.go", "Go's replaced source", "Owner: ecosystems.Source", "Owner: ecosystems.Private")
	never("drivers/cargo/copies.go", "a vendor directory elsewhere", "!patch.IsLocal(c.Dir)")
	add("drivers/cargo/copies.go", "a crate of the user's", "= ecosystems.Source,", "= ecosystems.Private,")
	return list
}

// productSuite returns the quick test that must catch a mutant of this file, or "" for one of the engine's.
func (m mutant) productSuite() string {
	// The contract suite builds the binary, which go test's cache knows nothing of.
	const contract = " -count=1 -run=DriverContract"
	switch {
	case strings.HasPrefix(m.name, "verdict: "):
		return "./internal/verdict"
	case strings.HasPrefix(m.file, "internal/drivers/"):
		return "./" + path.Dir(m.file) + contract
	case strings.HasPrefix(m.name, "owner: "):
		return "./internal/drivers/npm" + contract
	}
	return ""
}
