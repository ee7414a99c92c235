package patch

import (
	"cmp"
	"strings"
	"time"
)

// Paid is the tier of patches that need a subscription.
const Paid = "paid"

// Local is the tier of patches that the user made. No service has them.
const Local = "local"

// SeverityRank orders severities: higher is worse, and 0 is unknown.
func SeverityRank(severity string) int {
	switch strings.ToLower(severity) {
	case "critical":
		return 4
	case "high":
		return 3
	case "medium", "moderate":
		return 2
	case "low":
		return 1
	}
	return 0
}

// Severity returns the worst severity among the record's advisories.
func (r Record) Severity() string {
	worst := ""
	for _, v := range r.Vulnerabilities {
		if cmp.Or(SeverityRank(v.Severity)-SeverityRank(worst), strings.Compare(v.Severity, worst)) > 0 {
			worst = v.Severity
		}
	}
	return worst
}

// Compare sorts the preferred patch first: worst severity, most advisories,
// newest, paid, lowest uuid.
func Compare(a, b Record) int {
	return cmp.Or(
		SeverityRank(b.Severity())-SeverityRank(a.Severity()),
		len(b.Vulnerabilities)-len(a.Vulnerabilities),
		b.published().Compare(a.published()),
		b.tierRank()-a.tierRank(),
		strings.Compare(a.UUID, b.UUID),
	)
}

func (r Record) tierRank() int {
	if r.Tier == Paid {
		return 1
	}
	return 0
}

// published is the zero time if the date is unreadable, which sorts it last.
func (r Record) published() time.Time {
	if t, err := time.Parse(time.RFC1123, r.ExportedAt); err == nil {
		return t
	}
	t, _ := time.Parse(time.RFC3339, r.ExportedAt)
	return t
}
