package importer

import (
	"errors"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/txn"
)

// A lock loses its patches in the very write that pins them.
const lockPhase = txn.Switch

// Retire implements driver.Importer.
func (Importer) Retire(d *ecosystems.Draft, all []driver.Series) error {
	uses := func(setting string) bool {
		return slices.ContainsFunc(all, func(s driver.Series) bool { return s.Setting == setting })
	}
	var errs []error
	if uses(byPatchPackage) {
		errs = append(errs, edit(d, manifestName, ecosystems.After, withoutPatchPackage))
	}
	if uses(byPNPM) {
		errs = append(errs,
			edit(d, manifestName, ecosystems.After, withoutSetting("pnpm")),
			edit(d, workspaceName, ecosystems.After, withoutYAMLSetting),
			edit(d, "pnpm-lock.yaml", lockPhase, withoutPatchHashes))
	}
	if uses(byManifest) {
		errs = append(errs,
			edit(d, manifestName, ecosystems.After, withoutSetting()),
			edit(d, "package-lock.json", lockPhase, withoutPatchedEntries),
			edit(d, "bun.lock", lockPhase, withoutBunSetting))
		if _, err := d.Stat("bun.lockb"); err == nil {
			errs = append(errs, diag.New(codes.ChangeUnsupported, "the patches cannot be taken out of bun.lockb").
				Fix("run `bun install --save-text-lockfile` and delete it, or leave out --switch"))
		}
	}
	if uses(byYarn) {
		errs = append(errs, retireYarn(d))
	}
	if text, _ := d.ReadFile(manifestName); uses(byPatchPackage) && strings.Contains(string(text), byPatchPackage) {
		d.Warn(diag.New(codes.PatchToolUnused, "%s still names patch-package, which has nothing left to apply",
			manifestName).
			Fix("uninstall it"))
	}
	return errors.Join(errs...)
}

// edit changes a file, if there is one.
func edit(d *ecosystems.Draft, name string, phase txn.Phase, change func(string) string) error {
	old, err := splice.Read(d, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	switch text := change(old); {
	case text == old:
		return nil
	case strings.TrimSpace(strings.TrimPrefix(text, splice.BOM)) == "":
		return d.Remove(name, txn.InPhase(phase))
	default:
		return d.WriteFile(name, []byte(text), txn.InPhase(phase))
	}
}

// withoutPatchPackage takes the call out of the scripts that an install runs.
func withoutPatchPackage(manifest string) string {
	const runner = `(?:(?:npx|yarn|pnpm|bunx|exec|run|dlx|--?[\w-]+)\s+)*`
	call := regexp.MustCompile(`^\s*` + runner + `patch-package(?:@\S+)?(?:\s[^;|]*)?$`)
	for _, script := range []string{"preinstall", "install", "postinstall", "prepare", "dependencies"} {
		commands := strings.Split(jsonedit.Get(manifest, "scripts", script).Str, "&&")
		switch rest := slices.DeleteFunc(slices.Clone(commands), call.MatchString); len(rest) {
		case len(commands):
		case 0:
			manifest = jsonedit.Delete(manifest, "scripts", script)
		default:
			command := strings.TrimSpace(strings.Join(rest, "&&"))
			manifest = jsonedit.Set(manifest, jsonedit.Quote(command), "scripts", script)
		}
	}
	return manifest
}

// withoutSetting deletes patchedDependencies, and the object around it if that has no more.
func withoutSetting(parent ...string) func(string) string {
	return func(manifest string) string {
		keys := append(parent, settingName)
		if !jsonedit.Get(manifest, keys...).Exists() {
			return manifest
		}
		if len(parent) > 0 && len(jsonedit.Get(manifest, parent...).Map()) == 1 {
			keys = parent
		}
		return jsonedit.Delete(manifest, keys...)
	}
}

func withoutYAMLSetting(text string) string {
	block := regexp.MustCompile(`(?m)^(\x{feff}?)["']?` + settingName + `["']?:.*\n?(?:[ \t].*\n?|\r?\n)*`)
	return block.ReplaceAllString(text, "$1")
}

func withoutPatchHashes(lock string) string {
	marks := regexp.MustCompile(`(?m)\(patch_hash=\w+\)|^    patched: true\r?\n`)
	return marks.ReplaceAllString(withoutYAMLSetting(lock), "")
}

func withoutBunSetting(lock string) string {
	return regexp.MustCompile(`(?m)^  "`+settingName+`": \{\r?\n(?:    .*\n)*  \},?\r?\n`).ReplaceAllString(lock, "")
}

// withoutPatchedEntries also goes back to the version of the lock that has none.
func withoutPatchedEntries(lock string) string {
	for key, entry := range jsonedit.Members(jsonedit.Get(lock, "packages").Raw) {
		if entry.Get("patched").Exists() {
			lock = jsonedit.Delete(lock, "packages", key, "patched")
		}
	}
	if jsonedit.Get(lock, "lockfileVersion").Int() == 4 && !strings.Contains(lock, `"packageExtensions`) {
		lock = jsonedit.Set(lock, "3", "lockfileVersion")
	}
	return lock
}
