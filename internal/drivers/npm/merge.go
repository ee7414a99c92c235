package npm

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/internal/drivers/internal/merging"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/native"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/conflict"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/txn"
)

// mergeConflicts settles the files whose conflicts all come of our pins. Any
// other conflict is the user's to settle, and whoever reads the file says so.
func mergeConflicts(tx *txn.Tx) ([]string, error) {
	names := append([]string{"package.json", "pnpm-workspace.yaml"}, lockNames...)
	return merging.Settle(tx, names, func(name, conflicted string) (merging.Result, bool) {
		text, ok := mergeText(name, conflicted)
		if !ok {
			text, ok = native.Merge(tx, name, conflicted)
		}
		return merging.Result{Text: text}, ok
	})
}

func mergeText(name, text string) (string, bool) {
	if name == "package.json" {
		return mergeManifest(text)
	}
	return conflict.Resolve(text, new(lineMerger).merge)
}

// mergeManifest adds their pins to our package.json, if nothing else differs.
// Going by members and not by lines gets the commas right.
func mergeManifest(text string) (string, bool) {
	ours, theirs, ok := conflict.Sides(text)
	if !ok || !isJSON(ours) || !isJSON(theirs) {
		return "", false
	}
	for _, table := range [][]string{{"resolutions"}, {"pnpm", "overrides"}} {
		ours = withPins(ours, theirs, table, false)
		theirs = withPins(theirs, ours, table, true)
	}
	return ours, jsonedit.Equal(jsonedit.Get(ours), jsonedit.Get(theirs))
}

func isJSON(text string) bool { return gjson.Valid(strings.TrimPrefix(text, splice.BOM)) }

// withPins copies the pins in a table from one manifest to another. Where both
// have one, it replaces the other's only if told to.
func withPins(to, from string, table []string, replace bool) string {
	for key, value := range jsonedit.Members(jsonedit.Get(from, table...).Raw) {
		member := append(slices.Clone(table), key)
		held := jsonedit.Get(to, member...)
		if lockkit.Artifact(".", value.Str) == "" {
			continue
		}
		if !held.Exists() || pinnedFile(held.Str) == "" && replaces(value.Str, held.Str) ||
			replace && pinnedFile(held.Str) != "" {
			to = jsonedit.Set(to, value.Raw, member...)
		}
	}
	return to
}

// A lineMerger joins the two sides of each conflict in a lock or a YAML file.
type lineMerger struct {
	// contested is set while the lines are those of an entry that both sides have
	// pinned. Ours stays, and `fix` then pins the patch that the ledger has.
	contested bool
}

func (m *lineMerger) merge(h conflict.Hunk) (string, bool) {
	base := slices.Collect(strings.Lines(h.Base))
	ours, theirs := slices.Collect(strings.Lines(h.Ours)), slices.Collect(strings.Lines(h.Theirs))
	var out strings.Builder
	take := func(side *[]string) {
		if line := (*side)[0]; !slices.Contains(base, line) { // else the other side took it out
			out.WriteString(line)
		}
		*side = (*side)[1:]
	}
	for len(ours) > 0 || len(theirs) > 0 {
		if line, paired := m.pair(ours, theirs); paired {
			out.WriteString(line)
			ours = ours[1:]
			theirs = theirs[1:]
			continue
		}
		switch oursAdds, theirsAdds := adds(ours, theirs), adds(theirs, ours); {
		// A deeper line belongs to the table above, which a new one would end.
		case oursAdds && (!theirsAdds || indentOf(ours[0]) >= indentOf(theirs[0])):
			take(&ours)
		case theirsAdds:
			take(&theirs)
		default:
			return "", false
		}
	}
	return out.String(), true
}

// pair chooses between the first lines of two sides, if they are one member.
func (m *lineMerger) pair(ours, theirs []string) (line string, paired bool) {
	if len(ours) == 0 || len(theirs) == 0 {
		return "", false
	}
	a, b := ours[0], theirs[0]
	key := keyOf(a)
	switch {
	case a == b:
		return a, true
	case pinnedFile(a) != "" && pinnedFile(a) == pinnedFile(b) && (key == keyOf(b) || pinnedFile(key) != ""):
		m.contested = true
		return a, true
	case key != keyOf(b):
		return "", false
	case m.contested && slices.Contains([]string{"integrity", `"integrity"`, "checksum"}, strings.TrimSpace(key)):
		m.contested = false
		return a, true
	case pinnedFile(b) == "" && replaces(a, versionAt(theirs)):
		return a, true
	case pinnedFile(a) == "" && replaces(b, versionAt(ours)):
		return b, true
	}
	return "", false
}

// adds reports whether a side begins with a line of ours that the other lacks.
func adds(side, other []string) bool {
	if len(side) == 0 || slices.ContainsFunc(other, func(line string) bool { return keyOf(line) == keyOf(side[0]) }) {
		return false
	}
	line := strings.TrimRight(side[0], "\r\n")
	_, value, _ := strings.Cut(line, ": ")
	isOverride := indentOf(line) > 0 && lockkit.Artifact(".", strings.Trim(value, `"'`)) != ""
	return isOverride || slices.Contains([]string{"", "overrides:", "trustLockfile: true"}, line)
}

// versionAt returns the version that pnpm has locked in the first line of a
// side, or in the second if the first is a project's specifier.
func versionAt(side []string) string {
	line := side[0]
	if strings.TrimSpace(keyOf(line)) == "specifier" && len(side) > 1 {
		line = side[1]
	}
	_, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
	version, _, _ := strings.Cut(strings.Trim(value, `"'`), "(")
	return version[strings.LastIndexByte(version, '@')+1:]
}

// replaces reports whether text has a pin of this version. If the other side has
// another, it has upgraded the package, and the user must say which is meant.
func replaces(text, version string) bool {
	return strings.HasSuffix(pinnedFile(text), "-"+version+".tgz")
}

// pinnedFile returns the name of the patched archive that text leads to, or "".
func pinnedFile(text string) string {
	text = strings.ReplaceAll(text, "%2F", "/")
	before, _, found := strings.Cut(text, ".tgz")
	if !found || !strings.Contains(before, patch.VendorRoot) && !strings.Contains(before, "/patch/") {
		return ""
	}
	return before[strings.LastIndexByte(before, '/')+1:] + ".tgz"
}

// keyOf returns a line's first word, with its indentation.
func keyOf(line string) string {
	indent := indentOf(line)
	word, _, _ := strings.Cut(strings.TrimRight(line[indent:], "\r\n"), " ")
	return line[:indent] + strings.TrimSuffix(word, ":")
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
