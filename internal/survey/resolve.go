package survey

import (
	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
)

// A resolution is what a driver's resolvers said in this run.
type resolution struct {
	answers  map[string][]byte // by path
	failures []*diag.Error
}

// resolve asks an ecosystem's build tools, once in a run and only if the command may.
func (p *Project) resolve(eco *Ecosystem) {
	if p.Tool.Run == nil || p.Env.Global || len(eco.Resolvers) == 0 {
		return
	}
	known, asked := p.resolutions.Load(eco.Type())
	if !asked {
		fresh := resolution{answers: map[string][]byte{}}
		for _, resolver := range eco.Resolvers {
			answer, err := resolver.Resolve(eco.Env, p.Tool)
			if err != nil {
				fresh.failures = append(fresh.failures, diag.New(codes.PackagesUnlisted, "%w", err))
			} else if answer != nil {
				fresh.answers[resolver.Path] = answer
			}
		}
		p.resolutions.Store(eco.Type(), fresh)
		known = fresh
	}
	eco.resolution = known.(resolution)
	eco.Env.Disk = eco.withAnswers(eco.Env.Disk)
}

// Unresolved returns why a build tool that this run asked could not say what it resolves, or nil. e may be nil.
func (e *Ecosystem) Unresolved() *diag.Error {
	if e == nil || len(e.resolution.failures) == 0 {
		return nil
	}
	return e.resolution.failures[0]
}

// Unresolved returns the first such reason of any ecosystem. A command that
// looks through all packages then fails, whatever it found among the others.
func (s *State) Unresolved() error {
	for _, eco := range s.Ecosystems() {
		if problem := eco.Unresolved(); problem != nil {
			return problem
		}
	}
	return nil
}

// withAnswers shows the answers as if they were stored.
func (e *Ecosystem) withAnswers(fsys ecosystems.FS) ecosystems.FS {
	if len(e.resolution.answers) == 0 {
		return fsys
	}
	return mergedDisk{FS: fsys, files: e.resolution.answers}
}

// Answer returns what the resolver with this path said in this run, or nil.
func (e *Ecosystem) Answer(path string) []byte { return e.resolution.answers[path] }
