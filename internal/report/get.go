package report

import (
	"slices"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// Get is the result of get.
type Get struct {
	ownStatus
	Intake
	Adoption
	Warnings []string `json:"warnings,omitempty"`

	// Message explains a status other than success to people.
	Message string `json:"-"`

	offer *offer
	// warnings are those that no outcome has.
	warnings []Warning
}

// An offer is the whole of the JSON when the caller must choose.
type offer struct {
	Status  string   `json:"status"`
	Error   string   `json:"error"`
	PURL    string   `json:"purl"`
	Options []option `json:"options"`
}

type option struct {
	UUID            string          `json:"uuid"`
	Tier            string          `json:"tier"`
	PublishedAt     string          `json:"published_at"`
	Description     string          `json:"description"`
	Vulnerabilities []Vulnerability `json:"vulnerabilities"`
}

// NewGet starts the report.
func NewGet() *Get {
	return &Get{ownStatus: ownStatus{Status: succeeded}, Intake: newIntake(nil, driver.Agent, false)}
}

// Add reports what was done with the chosen patches.
func (g *Get) Add(a Adoption) {
	absent := g.Patches
	g.Adoption = a
	g.Intake = a.intake
	g.Found += len(absent)
	g.Skipped += len(absent)
	g.Patches = append(g.Patches, absent...)
	for _, w := range a.warnings {
		g.Warnings = append(g.Warnings, w.Detail)
	}
	if a.Redirect != nil {
		g.Intake = Intake{Found: g.Found, Failures: g.Failures, Patches: absent}
	}
	g.failIf(a.failed())
}

// Warn adds warnings.
func (g *Get) Warn(problems ...*diag.Error) {
	for _, w := range Warnings(problems...) {
		g.Warnings = append(g.Warnings, w.Detail)
		g.warnings = append(g.warnings, w)
	}
}

// AddPaid reports patches that this user may not have.
func (g *Get) AddPaid(patches []patch.Patch) {
	for _, p := range patches {
		g.Patches = append(g.Patches, taken{PURL: p.PURL, UUID: p.UUID, Tier: p.Tier})
	}
}

// AddAbsent reports, once for each purl, a patch for a version that the project lacks.
func (g *Get) AddAbsent(p patch.Patch) {
	if !slices.ContainsFunc(g.Patches, func(t taken) bool { return t.PURL == p.PURL }) {
		absent := taken{PURL: p.PURL, UUID: p.UUID, Action: Skipped, ErrorCode: codes.PackageNotInstalled}
		g.Patches = append(g.Patches, absent)
	}
}

// MarshalJSON gives an offer its own shape.
func (g *Get) MarshalJSON() ([]byte, error) {
	type fields Get
	var v any = (*fields)(g)
	if g.offer != nil {
		v = g.offer
	}
	text, err := jsonedit.Encode(v)
	return []byte(text), err
}

// Print implements Report.
func (g *Get) Print(p *Printer) {
	g.print(p)
	p.Warnings(g.warnings)
	if g.Message != "" {
		p.Say("%s", g.Message)
	}
}

// Offer asks the caller to choose among patches for one purl.
func (g *Get) Offer(patches []patch.Patch) {
	purl := patches[0].PURL
	g.offer = &offer{
		Status: "selection_required",
		Error:  "several patches fix " + purl + "; get one of them by its uuid",
		PURL:   purl,
	}
	g.Error = g.offer.Error
	for _, p := range patches {
		g.offer.Options = append(g.offer.Options, option{
			UUID:            p.UUID,
			Tier:            p.Tier,
			PublishedAt:     p.ExportedAt,
			Description:     p.Description,
			Vulnerabilities: Describe(p.Record).Vulnerabilities,
		})
	}
}
