package report

import "github.com/socketpatch/socket-patch/internal/diag"

// A Repository is the one report of a command that ran in every project.
type Repository struct {
	Command  string    `json:"command"`
	Status   string    `json:"status"`
	DryRun   bool      `json:"dryRun"`
	Projects []Project `json:"projects"`
	Error    *Problem  `json:"error,omitempty"`
	Warnings []Warning `json:"warnings,omitempty"`
	VEX      *VEX      `json:"vex,omitempty"`
}

// A Project has what the command would print if it ran there alone.
type Project struct {
	Path   string  `json:"path"`
	Failed bool    `json:"failed"`
	Result *Result `json:"result"`
}

// NewRepository starts the report.
func NewRepository(command string, dryRun bool) *Repository {
	return &Repository{Command: command, Status: succeeded, DryRun: dryRun, Projects: []Project{}}
}

// Add reports a project.
func (r *Repository) Add(path string, result *Result) {
	r.Projects = append(r.Projects, Project{Path: path, Failed: result.Failed(), Result: result})
	if result.Failed() {
		r.Status = partlyFailed
	}
}

// Standing gathers those of the projects.
func (r *Repository) Standing() (all Standing) {
	for _, project := range r.Projects {
		all.Include(project.Path, project.Result.Standing)
	}
	return all
}

// Fail implements Report.
func (r *Repository) Fail(err error) {
	r.Status = failed
	r.Error = &Problem{Code: diag.Code(err, commandFailed(r.Command)), Message: err.Error()}
}

// Failed implements Report.
func (r *Repository) Failed() bool { return r.Status != succeeded }

// Print writes what follows the projects' own reports, which come as each ends.
func (r *Repository) Print(p *Printer) {
	p.Warnings(r.Warnings)
	r.VEX.print(p)
	var failures []string
	for _, project := range r.Projects {
		if project.Failed {
			failures = append(failures, project.Path)
		}
	}
	switch {
	case len(failures) > 0:
		p.Say("Failed in %d of %s: %s.", len(failures), Count(len(r.Projects), "project"), brief(failures))
	case r.Error == nil:
		p.Say("Done in %s.", Count(len(r.Projects), "project"))
	}
}

func commandFailed(command string) string { return command + "_failed" }
