package report

import (
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/reconcile"
)

// Get is the result of get.
type Get struct {
	ownStatus
	Intake
	Adoption
	Warnings []string `json:"warnings,omitempty"`
	// PURL and Options go with the status selection_required.
	PURL    string   `json:"purl,omitempty"`
	Options []Option `json:"options,omitempty"`

	// Message explains a status other than success to people.
	Message string `json:"-"`
}

// An Option is one of several patches for a package.
type Option struct {
	UUID            string          `json:"uuid"`
	Tier            string          `json:"tier"`
	PublishedAt     string          `json:"published_at"`
	Description     string          `json:"description"`
	Vulnerabilities []Vulnerability `json:"vulnerabilities"`
}

// NewGet starts the report.
func NewGet() *Get {
	return &Get{ownStatus: ownStatus{Status: "success"}, Intake: newIntake(nil, reconcile.Agent, false)}
}

// Add reports what was done with the chosen patches.
func (g *Get) Add(a Adoption) {
	g.Adoption, g.Intake = a, a.intake
	for _, w := range a.warnings {
		g.Warnings = append(g.Warnings, w.Detail)
	}
	if a.Redirect != nil {
		g.Intake = Intake{Found: a.intake.Found, Failures: a.intake.Failures, Patches: []taken{}}
	}
	g.failIf(a.failed())
}

// Print implements Report.
func (g *Get) Print(p *Printer) {
	g.print(p)
	if g.Message != "" {
		p.Say("%s", g.Message)
	}
}

// Offer asks the caller to choose among patches for one purl.
func (g *Get) Offer(patches []patch.Patch) {
	g.Status, g.PURL = "selection_required", patches[0].PURL
	g.Error = "several patches fix " + g.PURL + "; get one of them by its uuid"
	for _, p := range patches {
		g.Options = append(g.Options, Option{p.UUID, p.Tier, p.ExportedAt, p.Description, Describe(p.Record).Vulnerabilities})
	}
}
