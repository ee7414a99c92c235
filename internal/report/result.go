package report

import (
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
	Unread []string
}

// MarshalJSON appends members to the report's own, each only if it has any.
func (r *Result) MarshalJSON() ([]byte, error) {
	text, err := jsonedit.Encode(r.Report)
	if err != nil {
		return nil, err
	}
	added, err := jsonedit.Encode(struct {
		Unread []string `json:"unreadProjects,omitempty"`
	}{Unread: r.Unread})
	members := strings.TrimPrefix(strings.TrimSpace(added), "{")
	if err != nil || members == "}" {
		return []byte(text), err
	}
	return []byte(strings.TrimSuffix(strings.TrimSpace(text), "}") + "," + members), nil
}

// Print writes the text form, with the error.
func (r *Result) Print(p *Printer) {
	r.Report.Print(p)
	p.Diffs(r.Preview)
	if r.Err != nil {
		p.Error("%v", r.Err)
	}
}
