package attest

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/survey"
)

// Context identifies the version of OpenVEX.
const Context = "https://openvex.dev/ns/v0.2.0"

// A Document is OpenVEX.
type Document struct {
	Context    string      `json:"@context"`
	ID         string      `json:"@id"`
	Author     string      `json:"author"`
	Timestamp  string      `json:"timestamp"`
	Version    int         `json:"version"`
	Tooling    string      `json:"tooling"`
	Statements []Statement `json:"statements"`
}

// A Statement says how one flaw stands in the products' patched packages.
type Statement struct {
	Vulnerability struct {
		Name    string   `json:"name"`
		Aliases []string `json:"aliases,omitempty"`
	} `json:"vulnerability"`
	Timestamp     string      `json:"timestamp"`
	Products      []Component `json:"products"`
	Status        string      `json:"status"`
	Justification string      `json:"justification,omitempty"`
	Impact        string      `json:"impact_statement,omitempty"`
	Notes         string      `json:"status_notes,omitempty"`
}

// NotAffected is the status of a flaw that a patch is known to fix.
const NotAffected = "not_affected"

// StatusOf returns the status of a flaw whose patch is in effect.
func StatusOf(v patch.Vulnerability) string {
	if v.Unproved() {
		return "under_investigation"
	}
	return NotAffected
}

// A Component is a product or a package in it.
type Component struct {
	ID            string            `json:"@id"`
	Identifiers   map[string]string `json:"identifiers,omitempty"`
	Subcomponents []Component       `json:"subcomponents,omitempty"`
}

// A Heading is what a document says besides its statements' contents.
type Heading struct {
	Products []string
	// ForScanner also lists each patched package as a product. Such a statement
	// covers that release everywhere, so it is true only of this project's scans.
	ForScanner bool
	// Author may be empty.
	Author, Tooling string
	Time            time.Time
	// Spellings returns the other ways in which the project spells a release.
	// A scanner names it as it finds it.
	Spellings func(ecosystems.Package) []ecosystems.Package
}

// A claim is what one patch does about one advisory.
type claim struct {
	pkg ecosystems.Package
	// ids name the flaw, the advisory's own first.
	ids          []string
	status, text string
}

// claimOf says what a patch does about one of its advisories.
func claimOf(k survey.Known, advisory string) claim {
	c := claim{
		pkg:    survey.PackageOf(k.PURL),
		ids:    append([]string{advisory}, k.Vulnerabilities[advisory].CVEs...),
		status: StatusOf(k.Vulnerabilities[advisory]),
	}
	// Of a stack, the part that claims the advisory speaks for it.
	by := k.Record
	for _, part := range slices.Backward(k.Parts) {
		if v, ok := part.Vulnerabilities[advisory]; ok && v.Backport == k.Vulnerabilities[advisory].Backport {
			by = part
		}
	}
	switch {
	case by.Tier == patch.Local:
		c.text = "Patched by the project's own patch " + by.UUID
	case by.IsOwn():
		c.text = "Patched by another project's own patch " + by.UUID
	default:
		c.text = "Patched via Socket patch " + by.UUID
	}
	if backport := by.Vulnerabilities[advisory].Backport; backport.FixedIn != "" {
		c.text += ", a backport of the fix in " + c.pkg.Name + " " + backport.FixedIn + grounds(backport.Assurance)
	}
	if by.IsOwn() {
		c.ids = append(c.ids, namedTogether(by, advisory)...)
	}
	switch k.Mode {
	case driver.Agent:
	case driver.Hosted:
		c.text += " (redirected)"
	default:
		c.text += " (" + string(k.Mode) + ")"
	}
	return c
}

func grounds(assurance patch.Assurance) string {
	switch assurance {
	case patch.Identical:
		return " that leaves the code as that release has it"
	case patch.Tested:
		return " that made a failing test pass"
	case patch.Accepted:
		return " that a person has accepted"
	}
	return " that is neither tested nor reviewed"
}

// namedTogether returns the ids that a user gave a patch, if they are one CVE
// and at most one from each other database: those are the names of one flaw.
// Fixes that were ported from different releases are for different flaws.
func namedTogether(r patch.Record, advisory string) []string {
	ids := index.Filter(slices.Sorted(maps.Keys(r.Vulnerabilities)), func(id string) bool {
		return r.Vulnerabilities[id].Backport == r.Vulnerabilities[advisory].Backport
	})
	databases := index.By(ids, func(id string) string {
		database, _, _ := strings.Cut(id, "-")
		return database
	})
	for id, v := range r.Vulnerabilities {
		if len(v.CVEs) > 0 && !patch.IsCVE(id) { // the record says which belong together
			return nil
		}
	}
	if len(databases) < len(ids) || len(databases["CVE"]) != 1 {
		return nil
	}
	return ids
}

// Build makes one statement for each flaw that the patches address. The
// document has no ID yet.
func Build(patches []survey.Known, h Heading) Document {
	doc := Document{
		Context:   Context,
		Author:    cmp.Or(h.Author, defaultAuthor(patches, h)),
		Timestamp: h.Time.UTC().Format(time.RFC3339),
		Version:   1,
		Tooling:   h.Tooling,
	}
	var claims []claim
	for _, k := range patches {
		for _, advisory := range slices.Sorted(maps.Keys(k.Vulnerabilities)) {
			claims = append(claims, claimOf(k, advisory))
		}
	}
	flawOf := flaws(claims)
	for _, same := range index.By(claims, func(c claim) [2]string { return [2]string{flawOf[c.ids[0]], c.status} }) {
		s := statement(same, h)
		s.Timestamp = doc.Timestamp
		doc.Statements = append(doc.Statements, s)
	}
	slices.SortFunc(doc.Statements, func(a, b Statement) int {
		return cmp.Or(cmp.Compare(a.Vulnerability.Name, b.Vulnerability.Name), cmp.Compare(a.Status, b.Status))
	})
	return doc
}

func defaultAuthor(patches []survey.Known, h Heading) string {
	if !slices.ContainsFunc(patches, func(k survey.Known) bool { return k.IsOwn() }) {
		return "Socket"
	}
	return "The maintainers of " + cmp.Or(strings.Join(h.Products, ", "), "this project")
}

// flaws maps each advisory to its one CVE, or else to itself. An advisory with
// several stays apart, since a patch for one of them may leave the others open.
func flaws(claims []claim) map[string]string {
	cves := map[string][]string{}
	for _, c := range claims {
		cves[c.ids[0]] = sorted(append(cves[c.ids[0]], index.Filter(c.ids, patch.IsCVE)...))
	}
	flawOf := map[string]string{}
	for advisory, its := range cves {
		flawOf[advisory] = advisory
		if len(its) == 1 {
			flawOf[advisory] = its[0]
		}
	}
	return flawOf
}

// statement joins the claims that give one flaw one status.
func statement(claims []claim, h Heading) Statement {
	var advisories, ids, purls, texts []string
	for _, c := range claims {
		advisories = append(advisories, c.ids[0])
		ids = append(ids, c.ids...)
		texts = append(texts, c.text)
		purls = append(purls, PURL(c.pkg))
		for _, spelling := range h.Spellings(c.pkg) {
			purls = append(purls, PURL(spelling))
		}
	}
	s := Statement{Status: claims[0].status}
	// A CVE is the alias of whatever else names the flaw.
	advisories = sorted(advisories)
	name := advisories[max(0, slices.IndexFunc(advisories, func(id string) bool { return !patch.IsCVE(id) }))]
	s.Vulnerability.Name = name
	s.Vulnerability.Aliases = slices.DeleteFunc(sorted(ids), func(id string) bool { return id == name })
	if text := strings.Join(sorted(texts), "; "); s.Status == NotAffected {
		s.Justification = "inline_mitigations_already_exist"
		s.Impact = text
	} else {
		s.Notes = text
	}

	var packages []Component
	for _, purl := range sorted(purls) {
		packages = append(packages, Component{ID: purl})
	}
	for _, name := range h.Products {
		product := productComponent(name)
		product.Subcomponents = packages
		// Two names may stand for one image, and the schema allows no product twice.
		if !slices.ContainsFunc(s.Products, func(other Component) bool { return other.ID == product.ID }) {
			s.Products = append(s.Products, product)
		}
	}
	if h.ForScanner {
		s.Products = append(s.Products, packages...)
	}
	return s
}

func sorted(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }
