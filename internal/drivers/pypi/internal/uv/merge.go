package uv

import (
	"regexp"
	"strings"

	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/conflict"
)

// Merge settles conflicts in pyproject.toml or uv.lock whose sides differ only
// in what they vendor. It keeps our side. The other's pins are then stale, so
// they are written again from the ledger.
func Merge(text string) (string, bool) {
	const inlineTable = `\{ name = "([^"]+)"(?:[^{}]|\{[^{}]*\})*\}`
	vendored := regexp.QuoteMeta(patch.VendorRoot + "/")
	names := []string{"-"} // no package has this one
	for _, m := range regexp.MustCompile(inlineTable+`|([\w.-]+) = \{ path = .*`).FindAllStringSubmatch(text, -1) {
		if strings.Contains(m[0], patch.VendorRoot) && m[2] != "source" {
			names = append(names, regexp.QuoteMeta(m[1]+m[2]))
		}
	}
	name := "(?:" + strings.Join(names, "|") + ")"
	pins := regexp.MustCompile(strings.Join([]string{
		strings.Replace(inlineTable, `([^"]+)`, name, 1),
		name + ` = \{ path = "` + vendored + `[^"]*" \}`,
		`"` + vendored + `[^"]*"`,
	}, "|"))
	constraintsList := regexp.MustCompile(`constraint-dependencies = \[[^\]]*\]`)
	bareName := regexp.MustCompile(`"` + name + `"`)
	emptied := regexp.MustCompile(
		`(?:constraint-dependencies|find-links|constraints)=\[\]|\[(?:manifest|tool\.uv|tool\.uv\.sources)\]`)
	withoutPins := func(side string) string {
		side = constraintsList.ReplaceAllStringFunc(side, func(list string) string {
			return bareName.ReplaceAllString(list, "")
		})
		words := strings.Fields(strings.ReplaceAll(pins.ReplaceAllString(side, ""), ",", " "))
		return emptied.ReplaceAllString(strings.Join(words, ""), "")
	}
	return conflict.Resolve(text, func(h conflict.Hunk) (string, bool) {
		return h.Ours, withoutPins(h.Ours) == withoutPins(h.Theirs)
	})
}
