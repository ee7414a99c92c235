package pep

import (
	"slices"
	"strings"

	"deps.dev/util/semver"

	"github.com/socketpatch/socket-patch/ecosystems"
)

// Same reports whether two packages are one release, as 1.0 and 1.0.0 are.
func Same(a, b ecosystems.Package) bool {
	return a.Name == b.Name && (a.Version == b.Version || shortVersion(a.Version) == shortVersion(b.Version))
}

// Canonical returns the spelling that all spellings of a release share.
func Canonical(pkg ecosystems.Package) ecosystems.Package {
	return Package(pkg.Name, shortVersion(pkg.Version))
}

// Spellings returns those that an index may have for a release. It publishes a
// version in normal form, but with as many zeros as the author wrote.
func Spellings(pkg ecosystems.Package) []ecosystems.Package {
	const usualParts = 3
	all := []ecosystems.Package{pkg}
	release, rest := cutRelease(shortVersion(pkg.Version))
	written, _ := cutRelease(pkg.Version)
	for release != "" && strings.Count(release, ".") < max(usualParts, strings.Count(written, ".")+1) {
		if other := Package(pkg.Name, release+rest); !slices.Contains(all, other) {
			all = append(all, other)
		}
		release += ".0"
	}
	return all
}

// shortVersion is the normal form of PEP 440, less the release's last zeros.
func shortVersion(version string) string {
	version = strings.ToLower(version)
	public, local, hasLocal := strings.Cut(version, "+")
	public = strings.TrimPrefix(public, "v")
	if parsed, err := semver.PyPI.Parse(public); err == nil {
		public = parsed.Canon(true)
	}
	release, rest := cutRelease(public)
	for strings.HasSuffix(release, ".0") {
		release = strings.TrimSuffix(release, ".0")
	}
	if !hasLocal {
		return release + rest
	}
	parts := strings.FieldsFunc(local, func(r rune) bool { return strings.ContainsRune("-_.", r) })
	for i, part := range parts {
		if strings.Trim(part, digits) == "" {
			parts[i] = strings.TrimLeft(part[:len(part)-1], "0") + part[len(part)-1:]
		}
	}
	return release + rest + "+" + strings.Join(parts, ".")
}

// cutRelease splits a version after its epoch and its dotted numbers.
func cutRelease(version string) (release, rest string) {
	release = strings.TrimSuffix(version[:len(version)-len(strings.TrimLeft(version, digits+".!"))], ".")
	return release, version[len(release):]
}

// Exact returns the one version that a specifier allows, or "".
func Exact(specifier string) string {
	for clause := range strings.SplitSeq(specifier, ",") {
		if strings.HasPrefix(clause, "==") && !strings.ContainsAny(clause, "*$") {
			return strings.TrimLeft(clause, "=")
		}
	}
	return ""
}

// Allows reports whether a specifier takes a version. It takes a prerelease,
// as installers do once it is locked. What does not parse rules nothing out.
func Allows(specifier, version string) bool {
	public, _, _ := strings.Cut(version, "+")
	have, err := semver.PyPI.Parse(public)
	if err != nil {
		return true
	}
	for clause := range strings.SplitSeq(specifier, ",") {
		operand := strings.TrimLeft(clause, "<>=!~")
		operator := strings.TrimSuffix(clause, operand)
		if !allowsClause(operator, operand, version, have) {
			return false
		}
	}
	return true
}

// allowsClause compares versions itself: the library's ranges leave out
// prereleases and postreleases that lie within them.
func allowsClause(operator, operand, version string, have *semver.Version) bool {
	if prefix, ok := strings.CutSuffix(operand, ".*"); ok && (operator == "==" || operator == "!=") {
		return hasPrefix(version, prefix) == (operator == "==")
	}
	want, err := semver.PyPI.Parse(operand)
	if err != nil {
		return true
	}
	order := have.Compare(want)
	if strings.Contains(operand, "+") {
		order = strings.Compare(shortVersion(version), shortVersion(operand))
	}
	switch operator {
	case "==", "===":
		return order == 0
	case "!=":
		return order != 0
	case "<":
		return order < 0
	case "<=":
		return order <= 0
	case ">":
		return order > 0
	case ">=":
		return order >= 0
	case "~=":
		release, _ := cutRelease(operand)
		return order >= 0 && hasPrefix(version, release[:max(0, strings.LastIndexByte(release, '.'))])
	}
	return true
}

// hasPrefix reports whether a version's numbers begin with those of prefix.
func hasPrefix(version, prefix string) bool {
	release, _ := cutRelease(shortVersion(version))
	count := strings.Count(prefix, ".") + 1
	parts := strings.Split(release+strings.Repeat(".0", count), ".")
	return prefix == "" || shortVersion(strings.Join(parts[:count], ".")) == shortVersion(prefix)
}

// AllowsPoetry is Allows for Poetry's own notation, such as "^1.2 || ~2.0".
func AllowsPoetry(constraint, version string) bool {
	for alternative := range strings.SplitSeq(strings.ReplaceAll(constraint, "||", "|"), "|") {
		var clauses []string
		operator := ""
		for _, word := range strings.Fields(strings.ReplaceAll(alternative, ",", " ")) {
			operand := strings.TrimLeft(word, "<>=!~^")
			operator += strings.TrimSuffix(word, operand)
			if operand != "" {
				clauses = append(clauses, standardClause(operator, operand))
				operator = ""
			}
		}
		if Allows(strings.Join(clauses, ","), version) {
			return true
		}
	}
	return false
}

func standardClause(operator, operand string) string {
	release, _ := cutRelease(operand)
	parts := strings.Split(release, ".")
	fixed := min(2, len(parts))
	switch {
	case operand == "*":
		return ""
	case operator == "" || operator == "=":
		return "==" + operand
	case operator == "^":
		fixed = 1
		for fixed < len(parts) && parts[fixed-1] == "0" {
			fixed++
		}
	case operator != "~":
		return operator + operand
	}
	return ">=" + operand + ",==" + strings.Join(parts[:fixed], ".") + ".*"
}
