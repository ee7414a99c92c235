package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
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
			if err := f.settleMode(); err != nil {
				return err
			}
			f.mode = cmp.Or(f.mode, driver.Agent)
			r := report.NewGet()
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

func (f *getFlags) settle(id string) error {
	switch kinds := slices.DeleteFunc([]bool{f.id, f.cve, f.ghsa, f.name}, func(on bool) bool { return !on }); {
	case f.oneOff:
		return errOneOff()
	case len(kinds) > 1:
		return diag.New(codes.InvalidArgs, "--id, --cve, --ghsa and --package exclude each other").Fix("give one, or none")
	case f.saveOnly && f.mode != driver.Agent:
		return diag.New(codes.InvalidArgs, "--save-only is for agent mode").Fix("leave out one of the flags")
	case len(kinds) == 0:
		upper := strings.ToUpper(id)
		f.id, f.cve, f.ghsa = patch.IsUUID(id), strings.HasPrefix(upper, "CVE-"), strings.HasPrefix(upper, "GHSA-")
	}
	return nil
}

// A miss is a search that ends well with nothing to do.
type miss struct{ status, message string }

func (m miss) Error() string { return m.message }

func (a *app) get(ctx context.Context, r *report.Get, id string, f getFlags) error {
	if err := f.settle(id); err != nil {
		return err
	}
	s, err := a.survey(ctx, "get", f.mode)
	if err != nil {
		return err
	}
	chosen, err := a.find(ctx, s, r, id, f)
	if m, ok := errors.AsType[miss](err); ok {
		r.Status, r.Message = m.status, m.message
		return nil
	}
	if err != nil || len(chosen) == 0 || !a.confirm(ctx, "Get "+report.Count(len(chosen), "patch")+" for "+string(f.mode)+" mode?") {
		return err
	}
	out, err := a.adopt(ctx, "get", s, chosen, f.adoptFlags)
	if err != nil {
		return err
	}
	r.Add(report.Adopt(out.Result, f.mode, out.changed, a.dryRun))
	if f.mode == driver.Agent {
		return unappliable(out)
	}
	return nil
}

// find returns the best patch for each purl that id leads to.
func (a *app) find(ctx context.Context, s *survey.State, r *report.Get, id string, f getFlags) (chosen []patch.Patch, err error) {
	found, paid, err := a.lookUp(ctx, s, id, f)
	if err != nil {
		return nil, err
	}
	r.Found = len(found)
	if found = slices.DeleteFunc(found, func(p patch.Patch) bool { return !s.Selected(survey.PackageOf(p.PURL).Type) }); len(found) == 0 {
		return nil, miss{"not_found", "There is no patch for " + id + "."}
	}
	withheld := func(p patch.Patch) bool { return p.Tier == patch.Paid && !paid }
	if !slices.ContainsFunc(found, func(p patch.Patch) bool { return !withheld(p) }) {
		r.AddPaid(found)
		return nil, miss{"paid_required", "The patches for " + id + " need a paid plan; pass its token with --api-token."}
	}
	found = slices.DeleteFunc(found, withheld)
	slices.SortFunc(found, func(x, y patch.Patch) int {
		return cmp.Or(strings.Compare(x.PURL, y.PURL), patch.Compare(x.Record, y.Record))
	})
	if exact, _ := ecosystems.ParsePURL(id); !f.id && exact.Version == "" && !f.saveOnly && !f.allReleases {
		found = slices.DeleteFunc(found, func(p patch.Patch) bool {
			pkg := survey.PackageOf(p.PURL)
			absent := s.Supports(pkg.Type) && !s.Has(pkg)
			if absent {
				r.AddAbsent(p)
			}
			return absent
		})
		if len(found) == 0 {
			return nil, miss{"not_installed", "The patches for " + id + " are for versions that the project does not have."}
		}
	}
	return a.narrow(ctx, r, found, paid), nil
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
		chosen, found = append(chosen, found[choice]), found[len(rivals):]
	}
	return chosen
}

func (a *app) lookUp(ctx context.Context, s *survey.State, id string, f getFlags) (found []patch.Patch, paid bool, err error) {
	_, done := a.printer.Progress("Asking for patches", -1)
	defer done()
	switch {
	case f.id:
		p, err := a.api.View(ctx, id)
		if errors.Is(err, api.ErrNotFound) {
			return nil, false, nil
		} else if err != nil {
			return nil, false, err
		}
		return []patch.Patch{*p}, a.token != "", nil
	case f.cve:
		return a.api.Search(ctx, api.ByCVE, id)
	case f.ghsa:
		return a.api.Search(ctx, api.ByGHSA, id)
	case !f.name && strings.HasPrefix(id, "pkg:"):
		return a.api.Search(ctx, api.ByPackage, id)
	}
	packages := s.Packages()
	if len(packages) == 0 {
		return nil, false, miss{"no_packages", "No package is installed or locked here; install first, or give a purl."}
	}
	packages = bestNamed(packages, id)
	if len(packages) == 0 {
		return nil, false, miss{"no_match", "The project has no package with a name like " + id + "."}
	}
	for _, pkg := range packages {
		patches, access, err := a.api.Search(ctx, api.ByPackage, pkg.String())
		if err != nil {
			return nil, false, err
		}
		found, paid = append(found, patches...), paid || access
	}
	return found, paid, nil
}

// bestNamed returns every version of the package whose name is most like the query.
func bestNamed(packages []ecosystems.Package, query string) []ecosystems.Package {
	equal := func(name, query string) bool { return name == query }
	for _, like := range []func(string, string) bool{equal, strings.HasPrefix, strings.Contains} {
		for _, best := range packages {
			if like(strings.ToLower(best.Name), strings.ToLower(ecosystems.NewPackage(best.Type, query, "").Name)) {
				return slices.DeleteFunc(packages, func(p ecosystems.Package) bool { return p.Type != best.Type || p.Name != best.Name })
			}
		}
	}
	return nil
}
