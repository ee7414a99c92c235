package author

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/findings"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/survey"
)

// An Outlook is what can be done about a scanner's finding, in the words of the table.
type Outlook string

// The outlooks. A fix that is to be ported ends as Ported, Conflict or Failed.
const (
	ToPort         Outlook = ""
	Ported         Outlook = "ported"
	Conflict       Outlook = "conflict"
	Failed         Outlook = "failed"
	NoFixKnown     Outlook = "no fix known"
	JustUpgrade    Outlook = "just upgrade"
	AlreadyPatched Outlook = "already patched"
	NotInProject   Outlook = "not in the project"
)

// A Task is the findings in one release that one fix, or the lack of one, covers.
type Task struct {
	Fix
	Outlook Outlook
}

// Triage sorts findings into tasks: by package, and the earliest fix first.
func (a *Author) Triage(found []findings.Finding) (tasks []Task) {
	packages := a.State.Packages()
	for _, f := range found {
		task := a.assess(f, packages)
		i := slices.IndexFunc(tasks, func(t Task) bool {
			return t.PURL == task.PURL && t.FixedIn == task.FixedIn && t.Outlook == task.Outlook
		})
		if i < 0 {
			tasks = append(tasks, task)
		} else {
			maps.Copy(tasks[i].Advisories, task.Advisories)
		}
	}
	slices.SortStableFunc(tasks, func(x, y Task) int {
		if x.PURL != y.PURL || x.FixedIn == "" || y.FixedIn == "" {
			return cmp.Or(strings.Compare(x.PURL, y.PURL), strings.Compare(y.FixedIn, x.FixedIn))
		}
		return a.authoring(survey.PackageOf(x.PURL)).Versions.Compare(x.FixedIn, y.FixedIn)
	})
	return tasks
}

func (a *Author) assess(f findings.Finding, packages []ecosystems.Package) Task {
	task := Task{Fix: Fix{PURL: cmp.Or(f.PURL, f.Name+"@"+f.Version), Advisories: advisoriesOf(f.IDs)}}
	i := slices.IndexFunc(packages, func(pkg ecosystems.Package) bool {
		if f.PURL != "" && survey.PackageOf(f.PURL).Type != pkg.Type {
			return false
		}
		return a.State.Names(f.PURL, pkg) || a.State.Names(f.Name+"@"+spelledLike(pkg, f.Version), pkg)
	})
	if i < 0 {
		task.Outlook = NotInProject
		return task
	}
	pkg := packages[i]
	task.PURL = pkg.String()
	for _, version := range f.Fixed {
		version = spelledLike(pkg, version)
		if a.isBelow(pkg, version) && (task.FixedIn == "" || a.isBelow(at(pkg, version), task.FixedIn)) {
			task.FixedIn = version
		}
	}
	switch {
	case claims(a.State.Lookup(pkg).Record, f.IDs):
		task.Outlook = AlreadyPatched
	case task.FixedIn == "":
		task.Outlook = NoFixKnown
	case a.mayUpgrade(pkg, task.FixedIn):
		task.Outlook = JustUpgrade
	}
	return task
}

// advisoriesOf files a flaw under each of its ids but its CVEs, which are their aliases.
func advisoriesOf(ids []string) map[string]patch.Vulnerability {
	var valid []string
	for _, text := range ids {
		if id, ok := patch.AdvisoryID(text); ok {
			valid = append(valid, id)
		}
	}
	cves := append([]string{}, index.Filter(valid, patch.IsCVE)...)
	advisories := map[string]patch.Vulnerability{}
	for _, id := range valid {
		if !patch.IsCVE(id) || len(cves) == len(valid) {
			advisories[id] = patch.Vulnerability{CVEs: cves}
		}
	}
	return advisories
}

func claims(r patch.Record, ids []string) bool {
	for advisory, v := range r.Vulnerabilities {
		if slices.ContainsFunc(ids, func(id string) bool {
			return strings.EqualFold(id, advisory) ||
				slices.Contains(v.CVEs, id)
		}) {
			return true
		}
	}
	return false
}

// mayUpgrade reports whether every range that a release was chosen for allows another version.
func (a *Author) mayUpgrade(pkg ecosystems.Package, version string) bool {
	eco := a.State.Ecosystem(pkg.Type)
	if eco.Authoring.Porting.Asks == nil {
		return false
	}
	ranges := eco.Authoring.Porting.Asks(eco.Env, eco.Installs.Copies, pkg.Name)
	ranges = slices.DeleteFunc(ranges, func(versions string) bool {
		isForOther := func(other ecosystems.Package) bool { return a.allows(pkg, versions, other.Version) }
		return !a.allows(pkg, versions, pkg.Version) && slices.ContainsFunc(a.State.OtherVersions(pkg), isForOther)
	})
	return len(ranges) > 0 && !slices.ContainsFunc(ranges,
		func(versions string) bool { return !a.allows(pkg, versions, version) })
}
