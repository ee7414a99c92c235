package golang

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/module"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/disk"
	"github.com/socketpatch/socket-patch/internal/driver"
)

// examine finds the directives that the go command passes over, which it does
// without a word. Unlike Read, it knows the environment and the module cache.
func examine(p ecosystems.Project, claims []driver.Claim) (doubts []driver.Doubt, _ error) {
	if p.Global {
		return nil, nil
	}
	ours, err := load(p.Disk, p.Root)
	if ours == nil || err != nil {
		return nil, err
	}
	x := examiner{build: ours, cache: cacheOf(p)}
	if err := x.obeyEnvironment(p); err != nil {
		return nil, err
	}
	x.unread = x.resolve(x.cache)
	for _, claim := range claims {
		if kind, problem := x.doubt(x.moduleFor(claim.Package), claim.Mode); problem != nil {
			doubts = append(doubts, driver.Doubt{Package: claim.Package, Kind: kind, Problem: problem})
		}
	}
	return doubts, nil
}

type examiner struct {
	*build
	cache  modCache
	unread []module.Version
	// bypass says why the go command does not read the file that has our directives.
	bypass *ecosystems.Problem
}

// obeyEnvironment puts the workspace that GOWORK names in place of the one found.
func (x *examiner) obeyEnvironment(p ecosystems.Project) error {
	ignored := func(setting, remedy string) {
		x.bypass = diag.New(codes.GoDirectiveIgnored, "with %s, the go command does not read %s", setting, x.main.name).
			Fix("%s", remedy)
	}
	for flag := range strings.FieldsSeq(goSetting(p, "GOFLAGS")) {
		name, ok := strings.CutPrefix(strings.TrimLeft(flag, "-"), "modfile=")
		name = path.Clean(disk.Name(name))
		if ok && name != goMod && name != path.Join(p.Root, goMod) {
			ignored(flag, "take that flag out of GOFLAGS")
		}
	}
	setting := p.Getenv("GOWORK")
	name := strings.TrimPrefix(path.Clean(disk.Name(setting)), p.Root+"/")
	if setting == "" || setting == "auto" || name == x.files[0].name {
		return nil
	}
	if x.main.isWork() {
		ignored("GOWORK="+setting, "unset GOWORK, or build in the workspace of "+goWork)
		return nil
	}
	alone := &build{fsys: x.fsys, main: x.main, files: []*modFile{x.main}}
	if setting != "off" {
		work, err := readModFile(x.fsys, name)
		if work == nil || err != nil {
			return diag.New(codes.RedirectGolangUnparseable, "GOWORK names %s, which is no workspace", setting).
				Fix("mend or unset GOWORK")
		}
		if err := alone.join(work, p.Root); err != nil {
			return err
		}
	}
	x.build = alone
	return x.selectVersions()
}

func (x *examiner) doubt(m module.Version, mode driver.Mode) (driver.DoubtKind, *ecosystems.Problem) {
	r, pinned := x.ours(m)
	selected := x.selected[m.Path]
	switch {
	case pinned && r.Old.Version == "" && selected != m.Version && selected != "":
		return driver.HoldsBack, diag.New(codes.VersionMismatch,
			"%s replaces every version of %s with the patched %s, which holds back %s",
			r.file.name, m.Path, m.Version, selected)
	case selected != m.Version && x.requires(m):
		return driver.Ignored, x.obstacle(m)
	case selected != m.Version:
		return driver.Leftover, x.obstacle(m)
	case x.obstacle(m) != nil:
		return driver.Ignored, x.obstacle(m)
	case x.bypass != nil:
		return driver.Ignored, x.bypass
	}
	if problem := x.vendorAbove(r); pinned && problem != nil {
		return driver.Ignored, problem
	}
	// A pin's lag is in its entry or its copy, where `fix` sees it.
	if pinned && mode == driver.Agent && x.vendorLags(r, r.dir()) {
		return driver.Ignored, diag.New(codes.GoVendorOutOfDate, "%s", lagReason(m)).Fix("run `socket-patch apply`")
	}
	return driver.Unreadable, x.unknownSelection(m)
}

// vendorAbove checks the vendor/ of a workspace that lies outside the project.
func (x *examiner) vendorAbove(r directive) *ecosystems.Problem {
	dir := path.Dir(x.files[0].name)
	if dir == "." || r.Replace == nil {
		return nil
	}
	v := readVendorDir(x.cache.disk, dir)
	if v == nil || !v.isWorkspace() {
		return nil
	}
	source := r.dir()
	if source == "" {
		source = x.cache.dir(r.New)
	}
	m := r.release()
	listed := v.modules[m]
	if listed != nil && strings.HasSuffix(listed.replacement, strings.TrimPrefix(r.target(), "./")) &&
		source != "" && !v.differs(m, x.fsys, source, x.files[0].goVersion) {
		return nil
	}
	return diag.New(codes.GoVendorOutOfDate, "%s is not known to hold the patched %s", v.dir, m.Path).
		Fix("run `go work vendor` in %s", dir)
}

// unknownSelection says why a workspace may select more than m. A lone module
// lists what it selects, or else the go command stops.
func (x *examiner) unknownSelection(m module.Version) *ecosystems.Problem {
	i := slices.IndexFunc(x.unread, func(other module.Version) bool { return other.Path != m.Path })
	if i < 0 || len(x.files) <= 2 {
		return nil
	}
	if v := readVendorDir(x.cache.disk, path.Dir(x.files[0].name)); v != nil && v.isWorkspace() && v.provides(m) {
		return nil // it records the selection
	}
	return diag.New(codes.GoGraphIncomplete,
		"the workspace may select a newer %s, as the module cache lacks the go.mod of %s", m.Path, x.unread[i]).
		Fix("run `go mod download`")
}
