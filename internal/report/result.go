package report

import (
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// A Result is a command's report on one project, with what every command adds.
type Result struct {
	Report
	// Err ended the command, and is part of Report already.
	Err error
	// Preview is what a dry run would change.
	Preview []FileChange
	// Unread names the other projects, which the command did not read.
	Unread   []string
	Standing Standing
	DryRun   bool
	// LacksHook is set if the next install would undo a patch that the command has added.
	LacksHook bool
}

// MarshalJSON appends members to the report's own, each only if it has any.
// The text is laid out to be printed as it is.
func (r *Result) MarshalJSON() ([]byte, error) {
	text, err := jsonedit.Encode(r.Report)
	if err != nil {
		return nil, err
	}
	added, err := jsonedit.Encode(struct {
		Unread []string `json:"unreadProjects,omitempty"`
		Standing
	}{Unread: r.Unread, Standing: r.Standing})
	members := strings.TrimPrefix(added, "{")
	if err != nil || members == "}\n" {
		return []byte(text), err
	}
	return []byte(strings.TrimSuffix(text, "\n}\n") + "," + members), nil
}

// Print writes the text form, with the error.
func (r *Result) Print(p *Printer) {
	r.Report.Print(p)
	p.Diffs(r.Preview)
	if r.LacksHook {
		p.Say("The next install undoes a patch that is made in place. " +
			"To keep it, run `socket-patch vendor` or `socket-patch setup`, and commit .socket/.")
	}
	if len(r.Unread) > 0 {
		const shown = 10
		remedy := "add --recursive"
		if slices.ContainsFunc(r.Unread, func(name string) bool { return strings.HasPrefix(name+"/", "../") }) {
			remedy = "run this at the top of the repository with --recursive"
		}
		p.Warn("did not read %s: %s; %s, or pass over them with --exclude",
			Count(len(r.Unread), "other project"), firstFew(r.Unread, shown), remedy)
	}
	if r.Err != nil {
		p.Error("%v", r.Err)
	}
	r.Standing.print(p, r.DryRun)
}

// IsIdle reports whether there was nothing to do, and nothing to tell of.
func (r *Result) IsIdle() bool {
	e, ok := r.Report.(*Envelope)
	return ok && len(e.Events)+len(e.Warnings)+len(r.Preview)+len(r.Standing.NotInEffect) == 0 && !e.Failed()
}
