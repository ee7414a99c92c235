package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/reconcile"
	"github.com/socketpatch/socket-patch/internal/report"
	"github.com/socketpatch/socket-patch/internal/service/api"
	"github.com/socketpatch/socket-patch/internal/survey"
)

type getFlags struct {
	adoptFlags
	id, cve, ghsa, name, oneOff bool
}

func (a *app) getCommand() *cobra.Command {
	var f getFlags
	cmd := &cobra.Command{
		Use:     "get UUID | CVE | GHSA | PURL | NAME",
		Aliases: []string{"download"},
		Short:   "Fetch and apply the patches for one vulnerability or package",
		Example: `  socket-patch get CVE-2021-44906
  socket-patch get minimist --mode vendored`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.resolveMode(); err != nil {
				return err
			}
			f.mode = cmp.Or(f.mode, driver.Agent)
			a.mayBuild = true
			r := report.NewGet()
			if f.mode == driver.Hosted {
				r.ExpectHosting(a.dryRun)
			}
			return a.finish(cmd, r, a.get(cmd.Context(), r, args[0], f))
		},
	}
	flags := cmd.Flags()
	f.bind(flags)
	flags.BoolVar(&f.id, "id", false, "the argument is a patch's uuid")
	flags.BoolVar(&f.cve, "cve", false, "the argument is a CVE")
	flags.BoolVar(&f.ghsa, "ghsa", false, "the argument is a GHSA")
	flags.BoolVarP(&f.name, "package", "p", false, "the argument is a package's name")
	flags.BoolVar(&f.saveOnly, "save-only", false, "agent mode: add the patch to the manifest, and do not apply it")
	flags.BoolVar(&f.saveOnly, "no-apply", false, "the same as --save-only")
	fromEnv(flags, "save-only")
	bindOneOff(cmd, &f.oneOff)
	return cmd
}

// resolve checks the flags, and tells by its form what id is if none of them says.
func (f *getFlags) resolve(id string) error {
	kinds := index.Filter([]bool{f.id, f.cve, f.ghsa, f.name}, func(on bool) bool { return on })
	switch {
	case f.oneOff:
		return errOneOff()
	case len(kinds) > 1:
		return diag.New(codes.InvalidArgs, "--id, --cve, --ghsa and --package exclude each other").
			Fix("give one, or none")
	case f.saveOnly && f.mode != driver.Agent:
		return diag.New(codes.InvalidArgs, "--save-only is for agent mode").Fix("leave out one of the flags")
	case len(kinds) == 0:
		upper := strings.ToUpper(id)
		f.id = patch.IsUUID(id)
		f.cve = strings.HasPrefix(upper, "CVE-")
		f.ghsa = strings.HasPrefix(upper, "GHSA-")
	}
	return nil
}

// A miss is a search that ends well with nothing to do.
type miss struct {
	status, message string
	// lacksPackage is set if the project seems not to have what was asked for.
	lacksPackage bool
}

func (m miss) Error() string { return m.message }

func (a *app) get(ctx context.Context, r *report.Get, id string, f getFlags) error {
	if err := f.resolve(id); err != nil {
		return err
	}
	s, err := a.survey(ctx, "get", f.mode)
	if err != nil {
		return err
	}
	chosen, paid, err := a.find(ctx, s, r, id, f)
	if m, ok := errors.AsType[miss](err); ok {
		r.Status = m.status
		r.Message = m.message
		return m.doubt(s, r)
	}
	question := "Get " + report.Count(len(chosen), "patch") + " for " + string(f.mode) + " mode?"
	if err != nil || len(chosen) == 0 || !a.confirm(ctx, question) {
		return err
	}
	chosen = a.weigh(ctx, s, r, chosen, paid, f)
	out, err := a.adopt(ctx, "get", s, chosen, f.adoptFlags)
	if err != nil {
		return err
	}
	r.Add(report.Adopt(out.Result, f.mode, out.changed, a.dryRun))
	for _, o := range out.Outcomes {
		if o.Saved && o.Pin == 0 && o.Was.Mode != driver.Agent && o.Was.UUID != o.Patch.UUID {
			r.Warn(diag.New(codes.VendorUUIDMismatch, "%s is still %s with patch %s",
				o.Was.Package, o.Was.Mode, o.Was.UUID).Fix("run `socket-patch vendor` to put the new one in effect"))
		}
	}
	// Like scan, get passes over a patch that the project already had and has not installed.
	isNew := func(o *reconcile.Outcome) bool { return o.Saved }
	if f.mode == driver.Agent && !r.Failed() && slices.ContainsFunc(out.Outcomes, isNew) {
		return unappliable(out)
	}
	return unanswered(out.Outcomes)
}

// doubt tells of what was not read, if the miss rests on the project's packages.
func (m miss) doubt(s *survey.State, r *report.Get) error {
	if !m.lacksPackage {
		return nil
	}
	if err := cmp.Or(unlisted(s), s.Unresolved()); err != nil {
		r.Message = ""
		return err
	}
	r.Warn(s.BlindSpots()...)
	return nil
}

// weigh holds the chosen patches against those that the project has and the
// others on offer. A patch that the user names by its uuid is taken in any case.
func (a *app) weigh(
	ctx context.Context, s *survey.State, r *report.Get, chosen []patch.Patch, paid bool, f getFlags,
) []patch.Patch {
	var packages []ecosystems.Package
	for _, p := range s.Fit(chosen) {
		packages = append(packages, survey.PackageOf(p.PURL))
	}
	offered, _ := a.askAbout(ctx, s, packages) // without an answer, fewer advisories are named
	offered.paid = paid
	if !f.id {
		var kept []*diag.Error
		chosen, kept = offered.keepPaid(s, chosen, f.mode)
		r.Warn(kept...)
	}
	r.Warn(offered.leftOpen(s, packages, chosen)...)
	return chosen
}

// find returns the best patch for each purl that id leads to, and whether the
// user may have paid ones.
func (a *app) find(
	ctx context.Context, s *survey.State, r *report.Get, id string, f getFlags,
) (chosen []patch.Patch, paid bool, err error) {
	found, paid, err := a.lookUp(ctx, s, id, f)
	if err != nil {
		return nil, false, err
	}
	r.Found = len(found)
	found = index.Filter(found, func(p patch.Patch) bool { return s.Selected(survey.PackageOf(p.PURL).Type) })
	if len(found) == 0 {
		return nil, paid, miss{status: "not_found", message: "There is no patch for " + id + "."}
	}
	allowed := index.Filter(found, func(p patch.Patch) bool { return paid || p.Tier != patch.Paid })
	if len(allowed) == 0 {
		r.AddPaid(found)
		return nil, paid, miss{
			status:  "paid_required",
			message: "The patches for " + id + " need a paid plan; pass its token with --api-token.",
		}
	}
	slices.SortFunc(allowed, func(x, y patch.Patch) int {
		return cmp.Or(strings.Compare(x.PURL, y.PURL), patch.Compare(x.Record, y.Record))
	})
	if exact, _ := ecosystems.ParsePURL(id); !f.id && exact.Version == "" && !f.saveOnly && !f.allReleases {
		allowed = dropAbsent(s, r, allowed, f)
	}
	if len(allowed) == 0 && f.awaitsInstall(s) {
		return nil, paid, miss{status: "not_installed", message: installFirst, lacksPackage: true}
	}
	if len(allowed) == 0 {
		return nil, paid, miss{
			status:       "not_installed",
			message:      "The patches for " + id + " are for versions that the project does not have.",
			lacksPackage: true,
		}
	}
	return a.narrow(ctx, r, allowed, paid), paid, nil
}

// awaitsInstall reports whether the patches are to go into installed files, and there are none yet.
func (f *getFlags) awaitsInstall(s *survey.State) bool {
	return f.mode == driver.Agent && !f.saveOnly && s.NothingInstalled()
}

const installFirst = "No package is installed here, so nothing is patched; install first, or add --save-only."

// dropAbsent leaves the patches for releases that the project has, or has a patch for.
func dropAbsent(s *survey.State, r *report.Get, patches []patch.Patch, f getFlags) (kept []patch.Patch) {
	for _, p := range patches {
		pkg := survey.PackageOf(p.PURL)
		absent := !s.Has(pkg) || f.awaitsInstall(s)
		if s.Supports(pkg.Type) && absent && len(s.SavedFor(pkg)) == 0 {
			r.AddAbsent(p)
		} else {
			kept = append(kept, p)
		}
	}
	return kept
}

// narrow keeps one of the sorted patches for each purl: the best, or else the user's choice.
func (a *app) narrow(ctx context.Context, r *report.Get, found []patch.Patch, paid bool) (chosen []patch.Patch) {
	for len(found) > 0 {
		var rivals []api.Brief
		for len(rivals) < len(found) && found[len(rivals)].PURL == found[0].PURL {
			rivals = append(rivals, api.BriefOf(found[len(rivals)]))
		}
		options := rivals
		if paid {
			options = rivals[:1]
		}
		if a.json && len(options) > 1 {
			r.Offer(found[:len(options)])
			return nil
		}
		choice, ok := a.pick(ctx, options)
		if !ok {
			return nil
		}
		chosen = append(chosen, found[choice])
		found = found[len(rivals):]
	}
	return chosen
}

func (a *app) lookUp(
	ctx context.Context, s *survey.State, id string, f getFlags,
) (found []patch.Patch, paid bool, err error) {
	_, done := a.printer.Progress("Asking for patches", -1)
	defer done()
	switch {
	case f.id && !patch.IsUUID(id):
		return nil, false, miss{status: "not_found", message: strconv.Quote(id) + " is not the uuid of a patch."}
	case f.id:
		p, err := a.api.View(ctx, id)
		if errors.Is(err, api.ErrNotFound) {
			return nil, false, a.api.Confirm(ctx)
		}
		if err != nil {
			return nil, false, err
		}
		return []patch.Patch{*p}, a.token != "", nil
	case f.cve:
		return a.api.Search(ctx, api.ByCVE, id)
	case f.ghsa:
		return a.api.Search(ctx, api.ByGHSA, id)
	case !f.name && strings.HasPrefix(id, "pkg:"):
		if pkg, err := ecosystems.ParsePURL(id); err == nil && len(a.spellings(pkg)) > 1 && survey.Variant(id) == "" {
			return a.searchRelease(ctx, pkg)
		}
		return a.api.Search(ctx, api.ByPackage, id)
	}
	packages := s.Packages()
	if len(packages) == 0 {
		return nil, false, miss{
			status:       "no_packages",
			message:      "No package is installed or locked here; install first, or give a purl.",
			lacksPackage: true,
		}
	}
	if f.awaitsInstall(s) {
		return nil, false, miss{status: "no_packages", message: installFirst, lacksPackage: true}
	}
	packages = bestNamed(s, packages, id)
	if len(packages) == 0 {
		return nil, false, miss{
			status:       "no_match",
			message:      "The project has no package with a name like " + id + ".",
			lacksPackage: true,
		}
	}
	for _, pkg := range packages {
		patches, access, err := a.searchRelease(ctx, pkg)
		if err != nil {
			return nil, false, err
		}
		found = append(found, patches...)
		paid = paid || access
	}
	return found, paid, nil
}

// bestNamed returns the releases that a name or name@version fits, or else
// every version of the package whose name is most like it.
func bestNamed(s *survey.State, packages []ecosystems.Package, query string) []ecosystems.Package {
	if query == "" { // every name begins with it
		return nil
	}
	named := index.Filter(packages, func(p ecosystems.Package) bool { return s.Names(query, p) })
	if len(named) > 0 {
		return index.Filter(named, func(p ecosystems.Package) bool { return p.Type == named[0].Type })
	}
	for _, like := range []func(name, query string) bool{strings.EqualFold, strings.HasPrefix, strings.Contains} {
		for _, best := range packages {
			if like(strings.ToLower(best.Name), strings.ToLower(ecosystems.NewPackage(best.Type, query, "").Name)) {
				return index.Filter(packages, func(p ecosystems.Package) bool {
					return s.Key(p).AnyVersion() == s.Key(best).AnyVersion()
				})
			}
		}
	}
	return nil
}
