package nuget

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/disk"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/msbuild"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/nugetconfig"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/release"
)

// conflict returns what needs another version of a pin's package. A mapping goes by id, so that cannot be restored.
func (b *build) conflict(pkg ecosystems.Package) *ecosystems.Problem {
	for _, p := range b.projects {
		if asker, asked := p.refuses(pkg); asker != "" {
			return diag.New(codes.NuGetVersionConflict, "%s asks for %s %s, and a pin would give it only %s",
				asker, pkg.Name, asked, pkg.Version)
		}
		if p.graph() == nil {
			continue
		}
		for _, other := range p.graph().Versions(pkg.Name) {
			if !release.Same(other, pkg) {
				return diag.New(codes.NuGetVersionConflict, "%s resolves %s %s, and a pin would give it only %s",
					p.path, pkg.Name, other.Version, pkg.Version)
			}
		}
	}
	return nil
}

// refuses returns who, in one project, asks for a range that excludes a release. It is "" if nobody does.
func (p *project) refuses(pkg ecosystems.Package) (asker string, asked release.Range) {
	excludes := func(ranges []release.Range) bool {
		accepts := func(r release.Range) bool { return r.Accepts(pkg.Version) }
		return ranges != nil && !slices.ContainsFunc(ranges, accepts)
	}
	for _, reference := range p.References {
		applies := reference.Certain || p.graph() == nil || p.needs(pkg.Name) || reference.File == p.path
		if strings.EqualFold(reference.ID, pkg.Name) && applies && excludes(p.Ranges(reference)) {
			return p.path, p.Ranges(reference)[0]
		}
	}
	if ranges := p.TransitiveRanges(pkg.Name); p.needs(pkg.Name) && excludes(ranges) {
		return p.path, ranges[0]
	}
	// Beside a resolved version, a range that excludes it has been overruled by a nearer one.
	if p.failedOn(pkg.Name) {
		for _, need := range p.graph().Needs[strings.ToLower(pkg.Name)] {
			if !need.Range.Accepts(pkg.Version) {
				return need.By + " in " + p.path, need.Range
			}
		}
	}
	return "", ""
}

// needs reports whether anything in the project's graph asks for a package.
func (p *project) needs(id string) bool {
	g, key := p.graph(), strings.ToLower(id)
	return g != nil && (g.Direct[key] != nil || g.Needs[key] != nil)
}

// failedOn reports whether the last restore could not find a package. It then writes its files without that one.
func (p *project) failedOn(id string) bool {
	return p.needs(id) && len(p.graph().Versions(id)) == 0 && !p.graph().HasSource(id)
}

// An inspector holds pins against the settings of each project, which it gathers once.
type inspector struct {
	*build
	settings   map[*project]nugetconfig.Settings
	overridden map[*project]*ecosystems.Problem
}

func (b *build) inspector(outside []nugetconfig.File) inspector {
	x := inspector{
		build: b, settings: map[*project]nugetconfig.Settings{}, overridden: map[*project]*ecosystems.Problem{},
	}
	atRoot := b.settingsIn(".", outside)
	for _, p := range b.projects {
		x.settings[p] = atRoot
		if len(b.nested) > 0 {
			x.settings[p] = b.settingsIn(p.dir(), outside)
		}
		x.overridden[p] = b.overridingProperty(p)
	}
	return x
}

// bypass returns a setting by which some restore of a pin's release would not follow the pin.
func (x inspector) bypass(pin nugetconfig.Pin) *ecosystems.Problem {
	pkg := pin.Release()
	for _, list := range x.lists {
		if list.Has(pkg) {
			return ignored("%s lists %s, and such a project takes no pin", list.Path, pkg).
				Fix("use --mode agent, or move the project to PackageReference")
		}
	}
	for _, p := range x.projects {
		if !p.uses(pkg) {
			continue
		}
		problem := cmp.Or(x.overridden[p], overridingSetting(p, pin, x.settings[p]), x.shadowed(p, pkg))
		if problem != nil {
			return problem
		}
	}
	return nil
}

// shadowed returns a problem if a fallback folder has the release. The last restore knows of those that MSBuild adds.
func (x inspector) shadowed(p *project, pkg ecosystems.Package) *ecosystems.Problem {
	folders := x.settings[p].FallbackDirs()
	if p.assets != nil && len(p.assets.Folders) > 1 {
		folders = append(folders, p.assets.Folders[1:]...)
	}
	for _, folder := range folders {
		dir := path.Join(disk.Name(folder), release.Dir(pkg))
		if _, err := x.fsys.Stat(dir); err == nil {
			return ignored("%s is in a fallback folder, which comes before the pin's source", dir).
				Fix("delete that directory, or stop using the fallback folder and restore")
		}
	}
	return nil
}

func ignored(format string, args ...any) *ecosystems.Problem {
	return diag.New(codes.NuGetPinIgnored, format, args...)
}

func (b *build) overridingProperty(p *project) *ecosystems.Problem {
	arguments := b.tree.Nearest(p.dir(), "Directory.Build.rsp")
	text, _ := b.fsys.ReadFile(arguments) // most builds have none
	for _, name := range []string{
		"RestorePackagesPath", "RestoreSources", "RestoreConfigFile", "RestoreRootConfigDirectory",
		"ImportDirectoryBuildProps", "DirectoryBuildPropsPath",
	} {
		file := ""
		if definitions := p.Definitions(name); len(definitions) > 0 {
			file = definitions[0].File
		} else if strings.Contains(strings.ToLower(string(text)), strings.ToLower(name)+"=") {
			file = arguments
		}
		if file != "" {
			return ignored("%s sets %s, which overrides a pin's own settings", file, name).
				Fix("take that property out, or use --mode agent")
		}
	}
	for dir := p.dir(); ; dir = path.Dir(dir) {
		for _, names := range [][]string{nugetconfig.Names(), {msbuild.PropsName}} {
			if file := b.tree.Miscased(dir, names...); file != "" {
				return ignored("%s is read on some systems and not on others", file).Fix("rename it to %s", names[0])
			}
		}
		if dir == "." {
			return nil
		}
	}
}

func overridingSetting(p *project, pin nugetconfig.Pin, settings nugetconfig.Settings) *ecosystems.Problem {
	_, hasSource := settings.Sources[pin.Key()]
	_, isMapped := settings.Mappings[pin.Key()]
	disabled, isDisabled := settings.Disabled[pin.Key()]
	rival, hasRival := settings.Rival(pin)
	signatures := settings.Config["signaturevalidationmode"]
	switch {
	case !hasSource || !isMapped:
		return ignored("a nuget.config nearer to %s clears the sources or the mappings of the root", p.path).
			Fix("take its <clear /> out, or move it to the root")
	case isDisabled:
		return ignored("%s disables the source %s", disabled.File, pin.Key()).
			Fix("run `dotnet nuget enable source %s`", pin.Key())
	case hasRival:
		return ignored("%s maps %s to the source %q, which could serve it in place of the pin",
			rival.File, pin.ID, rival.Key).
			Fix("take that pattern out, or end it with * so that the pin's is the closer")
	case strings.EqualFold(signatures.Value, "require"):
		return ignored("%s requires signed packages, and a patched one has no signature", signatures.File).
			Fix("set signatureValidationMode to accept, or use --mode agent")
	}
	return nil
}
