// Package version knows how RubyGems spells, orders and asks for versions.
package version

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"deps.dev/util/semver"
)

// Canonical returns the spelling that equal versions share: 1.2 and 1.2.0.0 are 1.2.0.
func Canonical(v string) string {
	numbers, prerelease := split(v)
	if len(numbers) == 0 {
		return v
	}
	for len(numbers) > 3 && numbers[len(numbers)-1] == "0" {
		numbers = numbers[:len(numbers)-1]
	}
	for len(numbers) < 3 {
		numbers = append(numbers, "0")
	}
	return strings.Join(append(numbers, prerelease...), ".")
}

// split cuts a version's segments before the first that is no number.
func split(v string) (numbers, prerelease []string) {
	segments := strings.Split(strings.ReplaceAll(v, "-", ".pre."), ".")
	i := slices.IndexFunc(segments, func(s string) bool { return s == "" || strings.Trim(s, "0123456789") != "" })
	if i < 0 {
		return segments, nil
	}
	return segments[:i:i], segments[i:]
}

// Accepts reports whether a version meets every requirement, such as "~> 1.2".
// A prerelease counts like any other version, as it does once it is locked.
func Accepts(requirements []string, v string) bool {
	return !slices.ContainsFunc(requirements, func(r string) bool { return !meets(r, v) })
}

func meets(requirement, v string) bool {
	operator, bound := parse(requirement)
	order := semver.RubyGems.Compare(Canonical(v), Canonical(bound))
	switch operator {
	case "!=":
		return order != 0
	case ">":
		return order > 0
	case "<":
		return order < 0
	case ">=":
		return order >= 0
	case "<=":
		return order <= 0
	case "~>":
		release, _ := split(v)
		return order >= 0 && semver.RubyGems.Compare(Canonical(strings.Join(release, ".")), ceiling(bound)) < 0
	}
	return order == 0
}

// ceiling returns the first version that "~> bound" does not accept.
func ceiling(bound string) string {
	numbers, _ := split(bound)
	if len(numbers) == 0 {
		return bound
	}
	numbers = numbers[:max(1, len(numbers)-1)]
	last, _ := strconv.Atoi(numbers[len(numbers)-1]) // it is all digits
	numbers[len(numbers)-1] = strconv.Itoa(last + 1)
	return Canonical(strings.Join(numbers, "."))
}

func parse(requirement string) (operator, bound string) {
	requirement = strings.TrimSpace(requirement)
	rest := strings.TrimLeft(requirement, "=!<>~")
	return cmp.Or(requirement[:len(requirement)-len(rest)], "="), strings.TrimSpace(rest)
}

// Exact returns the one version that requirements name, or "".
func Exact(requirements []string) string {
	if len(requirements) != 1 {
		return ""
	}
	if operator, bound := parse(requirements[0]); operator == "=" {
		return bound
	}
	return ""
}

// AsLocked returns requirements as Bundler spells and orders them in a lockfile.
func AsLocked(requirements []string) (locked []string) {
	for _, r := range requirements {
		operator, bound := parse(r)
		locked = append(locked, operator+" "+strings.ReplaceAll(bound, "-", ".pre."))
	}
	slices.Sort(locked)
	locked = slices.Compact(locked)
	slices.Reverse(locked)
	if slices.Equal(locked, []string{">= 0"}) {
		return nil
	}
	return locked
}
