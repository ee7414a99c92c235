package patch

import (
	"regexp"
	"strings"
)

// AdvisoryID returns the usual spelling of an advisory's id, and reports
// whether text has the form of one in OSV: a database's prefix, a dash, and
// that database's own number.
func AdvisoryID(text string) (id string, ok bool) {
	id = strings.ToUpper(strings.TrimSpace(text))
	database, number, _ := strings.Cut(id, "-")
	form := `^[A-Z]{2,16}(-[0-9A-Z]+)*-[0-9A-Z:.]*\d[0-9A-Z]*$`
	switch database {
	case "CVE":
		form = `^CVE-\d{4}-\d{4,}$`
	case "GHSA":
		form = `^GHSA(-[0-9a-z]{4}){3}$`
		id = "GHSA-" + strings.ToLower(number)
	}
	return id, regexp.MustCompile(form).MatchString(id)
}

// IsCVE reports whether an id is a CVE's.
func IsCVE(id string) bool { return strings.HasPrefix(id, "CVE-") }
