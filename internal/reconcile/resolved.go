package reconcile

import (
	"slices"

	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/survey"
)

// stageAnswers stores what an ecosystem's build tools said for as long as the
// project has one of its patches, since status needs that and may not ask.
func (p *planner) stageAnswers(after *survey.Ecosystem, jobs []*job, records map[string]patch.Record) error {
	if len(after.Resolvers) == 0 || p.Env.Global {
		return nil
	}
	needed := p.keepsPatches(after, jobs, records)
	for _, resolver := range after.Resolvers {
		answer := after.Answer(resolver.Path)
		var err error
		if needed && answer != nil {
			err = p.put(resolver.Path, answer, phase(true))
		} else if !needed && len(jobs) > 0 {
			err = p.put(resolver.Path, nil, phase(false))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// keepsPatches reports whether the plan leaves any patch of an ecosystem pinned or on record.
func (p *planner) keepsPatches(after *survey.Ecosystem, jobs []*job, records map[string]patch.Record) bool {
	for purl := range records {
		if survey.PackageOf(purl).Type == after.Type() {
			return true
		}
	}
	untouched := func(k survey.Known) bool {
		hasJob := slices.ContainsFunc(jobs, func(j *job) bool { return p.Same(j.pkg, k.Package) })
		return k.Package.Type == after.Type() && !hasJob
	}
	return slices.ContainsFunc(after.AllEntries(), survey.IsPin) ||
		slices.ContainsFunc(jobs, (*job).staysInLedger) || slices.ContainsFunc(p.Known(), untouched)
}
