package author

import (
	"context"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/survey"
)

// Share returns, whole, the project's patches for the releases that another has.
// An own patch stays one there, apart from those made there. It must agree with
// its committed diff, which is what was reviewed.
func (a *Author) Share(ctx context.Context, with *survey.State) (patches []patch.Patch, err error) {
	for _, k := range a.State.Known() {
		if !with.Has(k.Package) {
			continue
		}
		p, err := a.whole(ctx, k.Patch, nil)
		if err != nil {
			return nil, err
		}
		if err := p.Validate(); err != nil {
			return nil, diag.New(codes.ManifestInvalid, "%s: %w", k.Package, err).Fix("mend it in that checkout")
		}
		if p.Tier == patch.Local {
			if problem := a.State.CheckDiff(p); problem != nil {
				return nil, diag.New(problem.Code, "in %s, %s", a.State.Env.Root, problem.Msg).
					Fix("run `socket-patch status` there")
			}
			p.From = patch.FromCheckout
			p.Parts = nil
			p.HasDiff = true
		}
		patches = append(patches, p)
	}
	return patches, nil
}
