package native

import (
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/patch/delta"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

const diffSuffix = ".patch"

// Render implements driver.Patcher.
func (Patcher) Render(p driver.NativePatch, before, after ecosystems.Tree) (string, []byte, error) {
	release := lockkit.ReleaseOf(p.Package).String()
	plain := func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("@/._-", r)
	}
	if strings.ContainsFunc(release, func(r rune) bool { return !plain(r) }) {
		return "", nil, diag.New(codes.UnsafeCoordinates, "%q cannot be part of a file's name", release).
			Fix("use --mode agent")
	}
	forYarn := len(p.Entries) > 0 && path.Base(p.Entries[0].File) == yarnLock
	// This line also gives two packages with the same change different hashes in pnpm's lock.
	diff := "# socket-patch " + p.UUID + " for " + release + "\n"
	changes := delta.Between(before, after)
	for _, name := range changes.Names() {
		text, obstacle := fileDiff(name, changes, forYarn)
		if obstacle != "" {
			return "", nil, diag.New(codes.NativeInexpressible, "the patch for %s %s: %s", p.Package, obstacle, name).
				Fix("use --mode vendored or --mode agent")
		}
		diff += text
	}
	return strings.ReplaceAll(release, "/", "+") + "." + p.UUID + diffSuffix, []byte(diff), nil
}

// fileDiff returns one file's part of the diff, or what the tools would get wrong.
// They do not read git's quoting, so names are written as they are.
func fileDiff(name string, changes delta.Delta, forYarn bool) (diff, obstacle string) {
	old, existed := changes.Before[name]
	changed, stays := changes.After[name]
	one := delta.Delta{Before: ecosystems.Tree{"f": old}, After: ecosystems.Tree{"f": changed}}
	_, hunks, hasHunks := strings.Cut(one.GitDiff(), "\n@@ ")
	switch {
	case strings.ContainsFunc(name, unicode.IsControl) || strings.Contains(name, " b/"):
		return "", "changes a file whose name a diff cannot hold"
	case !isText(old.Data) || !isText(changed.Data):
		return "", "changes a file that is not UTF-8 text"
	case stays && old.Executable != changed.Executable:
		return "", "changes a file's mode"
	case !hasHunks:
		return "", "adds or deletes an empty file"
	case name == manifestName && changesDependencies(string(old.Data), string(changed.Data)):
		return "", "changes dependencies, which are resolved before a patch is applied"
	case forYarn && existed && len(old.Data) == 0:
		return "", "fills an empty file, which Yarn gets wrong"
	case forYarn && losesCarriageReturn(hunks):
		return "", "writes carriage returns, which Yarn drops from a diff"
	}
	header := "--- a/" + name + "\n+++ b/" + name
	if !existed {
		header = "new file mode 100644\n--- /dev/null\n+++ b/" + name
	}
	if !stays {
		header = "deleted file mode 100644\n--- a/" + name + "\n+++ /dev/null"
	}
	return "diff --git a/" + name + " b/" + name + "\n" + header + "\n@@ " + hunks, ""
}

func isText(data []byte) bool { return utf8.Valid(data) && !strings.ContainsRune(string(data), 0) }

func changesDependencies(old, changed string) bool {
	for _, field := range []string{"dependencies", "optionalDependencies", "peerDependencies"} {
		if !jsonedit.Equal(jsonedit.Get(old, field), jsonedit.Get(changed, field)) {
			return true
		}
	}
	return false
}

// losesCarriageReturn allows one at the end of a line that is only compared.
func losesCarriageReturn(hunks string) bool {
	for line := range strings.Lines(hunks) {
		if line[0] != '+' {
			line = strings.TrimSuffix(line, "\r\n")
		}
		if strings.Contains(line, "\r") {
			return true
		}
	}
	return false
}
