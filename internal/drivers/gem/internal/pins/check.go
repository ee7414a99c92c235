package pins

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/gemspec"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/lockfile"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/version"
)

// What may stand between quotes in Ruby, and in a lock, as it is.
var (
	plainName    = pattern(`^\w[\w.-]*$`)
	plainSymbol  = pattern(`^[A-Za-z_]\w*$`)
	plainPath    = pattern(`^[\w./-]+$`)
	plainAddress = pattern(`^https?://[\w.~:/%+=\[\]-]+$`)
	plainRange   = pattern(`^[<>=!~]+ [\w.]+$`)
	plainDigest  = pattern(`^[0-9a-f]{64}$`)
)

func pattern(expression string) func(string) bool {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
	return func(text string) bool { return compiled().MatchString(text) }
}

// CheckCoordinates refuses a name or a version that is not plain text in Ruby, in a path and in a URL.
func CheckCoordinates(pkg ecosystems.Package) *ecosystems.Problem {
	if plainName(pkg.Name) && plainName(pkg.Version) {
		return nil
	}
	return diag.New(codes.UnsafeCoordinates, "%q is not a gem's name and version", pkg).Fix("remove that patch")
}

// refusals are the codes with which one mode refuses a pin.
type refusals struct{ notLocked, ownSource, platform, declaration string }

func refusalsIn(mode ecosystems.Origin) refusals {
	if mode == ecosystems.Hosted {
		return refusals{
			notLocked: codes.RedirectGemLockWithoutSource, ownSource: codes.RedirectGemSourceOption,
			platform: codes.RedirectGemPlatformUnsupported, declaration: codes.RedirectGemUnrecognizedDeclaration,
		}
	}
	return refusals{
		notLocked: codes.VendorLockEntryNotFound, ownSource: codes.GemfileDeclarationNotEditable,
		platform: codes.PlatformGemUnsupported, declaration: codes.GemfileDeclarationNotEditable,
	}
}

const useAgent = "use --mode agent"

// check returns why a pin cannot be written, or nil.
func (p *Project) check(pin *ecosystems.Pin) *ecosystems.Problem {
	if problem := CheckCoordinates(pin.Package); problem != nil {
		return problem
	}
	if !p.HasGemfile {
		return diag.New(codes.GemfileMissing, "%s has no %s beside it", p.LockName, p.GemfileName).Fix("restore it")
	}
	checkTarget := checkArtifact
	if pin.Mode == ecosystems.Hosted {
		checkTarget = checkIndex
	}
	for _, check := range []func(*ecosystems.Pin) *ecosystems.Problem{p.checkLock, p.checkGemfile, checkTarget} {
		if problem := check(pin); problem != nil {
			return problem
		}
	}
	return nil
}

func (p *Project) checkLock(pin *ecosystems.Pin) *ecosystems.Problem {
	refuse, specs := refusalsIn(pin.Mode), p.Specs(pin.Package)
	if len(specs) == 0 {
		return diag.New(refuse.notLocked, "%s does not have %s", p.LockName, pin.Package).
			Fix("if it should, run `bundle install` first")
	}
	spec := specs[0]
	forPlatform := func(s *lockfile.Spec) bool { return s.Platform != "" }
	merged := func(s *lockfile.Source) bool { return len(s.Remotes) > 1 }
	switch all := p.Lock.Named(spec.Name); {
	case lockedAt(spec.Source).origin != ecosystems.Registry:
		return diag.New(refuse.ownSource, "%s takes %s from %s, and not from a registry",
			p.LockName, spec.Name, spec.Source.Remote()).Fix("fix it there, or depend on the registry's release")
	case slices.ContainsFunc(all, forPlatform):
		return diag.New(refuse.platform, "%s has a gem of %s for each platform, and a pin leads to one",
			p.LockName, spec.Name).Fix(useAgent)
	case len(all) > 1:
		return diag.New(refuse.notLocked, "%s has %s twice", p.LockName, spec.Name).Fix("run `bundle install` first")
	case pin.Mode == ecosystems.Hosted && slices.ContainsFunc(p.registries, merged):
		return diag.New(refuse.notLocked, "%s does not say which of its registries each gem comes from", p.LockName).
			Fix("keep one global source and write the lock with Bundler 2.2.18 or later, or use --mode vendored")
	case spec.Source.Remote() == p.DefaultRegistry() || merged(spec.Source):
		return nil
	}
	// Bundler asks a second registry for what that registry's gems need. Once this
	// gem has left it, a stranger's gem of the same name could take that place.
	for _, need := range spec.Needs {
		beside := slices.ContainsFunc(p.Lock.Named(need.Name), func(s *lockfile.Spec) bool {
			return s.Source == spec.Source
		})
		if beside && p.Lock.Dependencies.Get(need.Name) == "" {
			return diag.New(refuse.ownSource, "with %s pinned, Bundler would look for its %s in the default registry",
				spec.Name, need.Name).Fix("declare %s in the source block that it comes from, and install", need.Name)
		}
	}
	return nil
}

func (p *Project) checkGemfile(pin *ecosystems.Pin) *ecosystems.Problem {
	refuse, name := refusalsIn(pin.Mode), pin.Package.Name
	const plainly = "declare it once in %s, on a line of its own and with literal arguments, or " + useAgent
	declared, locked := p.Declarations(name), p.Lock.Dependencies.Get(name)
	odd := func(r string) bool { return !plainRange(r) }
	switch {
	case p.Gemfile.Unclear:
		return diag.New(refuse.declaration, "%s has Ruby whose strings and blocks cannot be followed", p.GemfileName).
			Fix("check it with `ruby -c %s`, or "+useAgent, p.GemfileName)
	case len(declared) == 0 && locked == "":
		return nil
	case len(declared) == 0 && p.IsDevelopmentNeed(name) &&
		!slices.ContainsFunc(lockfile.ParseRequirement(locked).Ranges, odd):
		return nil
	case len(declared) == 0:
		return diag.New(refuse.declaration, "%s is declared by another file or by code, or %s is out of date",
			name, p.LockName).Fix("run `bundle install`; if that does not help, "+plainly, p.GemfileName)
	case len(declared) > 1:
		return diag.New(refuse.declaration, "%s declares %s more than once", p.GemfileName, name).
			Fix(plainly, p.GemfileName)
	}
	switch d := declared[0]; {
	case declaredAt(d).isPin():
		return diag.New(refuse.ownSource, "%s still pins %s to another patch", p.GemfileName, name).
			Fix("run `socket-patch fix`")
	case d.Awkward != "":
		return diag.New(refuse.declaration, "the declaration of %s in %s %s", name, p.GemfileName, d.Awkward).
			Fix(plainly, p.GemfileName)
	case d.OwnSource != "":
		return diag.New(refuse.ownSource, "%s gives %s the option %s", p.GemfileName, name, d.OwnSource).
			Fix("if that names a registry, write it as a source block; or " + useAgent)
	case !version.Accepts(d.Requirements, pin.Package.Version):
		return diag.New(codes.PinHoldsBack, "%s asks for %s %s, but %s has %s", p.GemfileName, name,
			strings.Join(d.Requirements, ", "), p.LockName, pin.Package.Version).Fix("run `bundle install` first")
	}
	return nil
}

func checkIndex(pin *ecosystems.Pin) *ecosystems.Problem {
	const remedy = "use --mode vendored"
	switch to := target(pin); {
	case pin.Override == nil || pin.Override.Kind != "rubygems-compact-index":
		return diag.New(codes.RedirectGemMissingOverride, "the patch service names no registry for %s", pin.Package).
			Fix(remedy)
	case !strings.EqualFold(to.uuid, pin.UUID) || !plainAddress(to.location):
		return diag.New(codes.RedirectGemInvalidIndexURL, "%q is not the address of a registry for patch %s",
			pin.Override.IndexURL, pin.UUID).Fix(remedy)
	case !plainDigest(digestOf(pin)):
		return diag.New(codes.RedirectGemMissingSHA256, "the patch service gave no SHA-256 digest for %s", pin.Package).
			Fix(remedy)
	}
	return nil
}

func checkArtifact(pin *ecosystems.Pin) *ecosystems.Problem {
	const remedy = "use --mode hosted"
	stub := pin.Artifact.Files[pin.Package.Name+".gemspec"].Data
	switch {
	case !target(pin).isPin() || !plainPath(pin.Location):
		return diag.New(codes.UnsafeCoordinates, "%q cannot be written in a Gemfile", pin.Location).
			Fix("remove that patch")
	case gemspec.Sets(stub, "extensions"):
		return diag.New(codes.NativeExtensionsUnsupported,
			"%s has an extension to compile, which Bundler does not do for a directory", pin.Package).Fix(remedy)
	case gemspec.Sets(stub, "platform"):
		return diag.New(codes.PlatformGemUnsupported, "%s is built for one platform", pin.Package).Fix(useAgent)
	case slices.ContainsFunc(pin.Changed, IsLoadedGemspec):
		return diag.New(codes.GemSpecInvalid, "the patch for %s changes a gemspec, which a vendored gem gets anew",
			pin.Package).Fix(remedy)
	}
	return nil
}

// IsLoadedGemspec reports whether Bundler runs a file of a gem that it takes from a directory.
func IsLoadedGemspec(name string) bool {
	return path.Ext(name) == ".gemspec" && strings.Count(name, "/") <= 1
}
