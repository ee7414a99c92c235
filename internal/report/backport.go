package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/author"
	"github.com/socketpatch/socket-patch/internal/backport"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
)

// Backport is the result of backport.
type Backport struct {
	*Envelope
	Backports []PortRow `json:"backports"`
	// AsTable ends the text form with the rows.
	AsTable bool `json:"-"`
}

// A PortRow is what became of one fix.
type PortRow struct {
	PURL       string              `json:"purl"`
	Advisories []string            `json:"vulnerabilities"`
	FixedIn    string              `json:"fixedIn,omitempty"`
	Flawed     string              `json:"flawed,omitempty"`
	Result     author.Outlook      `json:"result"`
	Assurance  patch.Assurance     `json:"assurance,omitempty"`
	Conflicts  []backport.Conflict `json:"conflicts,omitempty"`
	Directory  string              `json:"directory,omitempty"`
	Diff       string              `json:"diff,omitempty"`
}

// NewBackport starts the report.
func NewBackport(dryRun bool) *Backport {
	return &Backport{Envelope: NewEnvelope("backport", dryRun), Backports: []PortRow{}}
}

// AddRow reports a fix, and returns its row.
func (b *Backport) AddRow(fix author.Fix, result author.Outlook) *PortRow {
	ids := []string{}
	for id, v := range fix.Advisories {
		ids = append(append(ids, id), v.CVEs...)
	}
	slices.Sort(ids)
	b.Backports = append(b.Backports,
		PortRow{PURL: fix.PURL, Advisories: slices.Compact(ids), FixedIn: fix.FixedIn, Flawed: fix.Flawed,
			Result: result})
	return &b.Backports[len(b.Backports)-1]
}

// AddPorted reports a port that is kept.
func (b *Backport) AddPorted(port *author.Port) {
	row := b.AddRow(port.Fix, author.Ported)
	row.Diff = port.Change.Diff()
	ids := slices.Sorted(maps.Keys(port.Advisories))
	if len(ids) == 0 {
		return
	}
	row.Assurance = port.Made.Vulnerabilities[ids[0]].Backport.Assurance
	if row.Assurance == "" && !b.DryRun {
		b.Warn(diag.New(codes.BackportUnproved,
			"nothing shows yet that the port into %s works, so VEX says under_investigation", port.Package).
			Fix("read it, and accept it, with `socket-patch backport --accept %s@%s`", port.Package.Name,
				port.Package.Version))
	}
}

// AddConflict reports a port that waits for a person in dir.
func (b *Backport) AddConflict(port *author.Port, dir string) {
	row := b.AddRow(port.Fix, author.Conflict)
	row.Conflicts = port.Conflicts
	var reasons []string
	for _, c := range port.Conflicts {
		reasons = append(reasons, strings.TrimPrefix(c.File+": "+c.Reason, ": "))
	}
	problem := diag.New(codes.BackportConflict, "the fix in %s does not merge into %s: %s",
		port.FixedIn, port.Package, strings.Join(reasons, "; "))
	if !b.DryRun {
		row.Directory = dir
		problem.Remedy = fmt.Sprintf("settle that in %s and run `socket-patch backport --continue`, "+
			"or try again with the paths that hold the fix, or with an earlier --flawed", dir)
	}
	b.Add(Failure(port.PURL, problem, ""))
}

// Print implements Report.
func (b *Backport) Print(p *Printer) {
	b.Envelope.Print(p)
	if !b.AsTable {
		return
	}
	table := [][]string{{"PACKAGE", "ADVISORIES", "FIXED IN", "RESULT"}}
	for _, row := range b.Backports {
		table = append(table, []string{row.PURL, brief(row.Advisories), row.FixedIn, string(row.Result)})
	}
	p.Table(table)
}
