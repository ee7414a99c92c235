package maven

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/patch"
)

const gradleLock = "gradle.lockfile"

func settingsNames() []string { return []string{"settings.gradle", "settings.gradle.kts"} }

func scriptNames() []string { return []string{"build.gradle", "build.gradle.kts"} }

// firstIn returns the first of the names that a directory has, or "".
func firstIn(fsys fs.FS, dir string, names []string) string {
	for _, name := range names {
		if exists(fsys, path.Join(dir, name)) {
			return path.Join(dir, name)
		}
	}
	return ""
}

func settingsOf(fsys fs.FS) string { return firstIn(fsys, ".", settingsNames()) }

// gradleFiles are those that decide what a Gradle build resolves.
type gradleFiles struct {
	// scripts and locks are those of the build's own projects.
	scripts, locks []string
	// settings are the root's, and those by which a subproject is built alone when Gradle starts there.
	settings []string
	// inputs also has catalogs, properties, and the sources of the build's own plugins.
	inputs []string
}

func findGradleFiles(fsys fs.FS) (found gradleFiles, _ error) {
	var otherBuilds []string
	err := fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		base := entry.Name()
		inOtherBuild := slices.ContainsFunc(otherBuilds, func(dir string) bool { return strings.HasPrefix(name, dir) })
		inPlugins := slices.ContainsFunc([]string{"buildSrc/", "build-logic/"}, func(dir string) bool {
			return strings.HasPrefix(name, dir)
		})
		switch {
		case !entry.IsDir():
		case base[0] == '.', base == "src" && !inPlugins, isOutput(fsys, name):
			return fs.SkipDir
		case base == "buildSrc" || firstIn(fsys, name, settingsNames()) != "" && !isIncluded(fsys, base):
			otherBuilds = append(otherBuilds, name+"/")
			return nil
		default:
			return nil
		}
		if isScript(name) && !inOtherBuild {
			found.scripts = append(found.scripts, name)
		}
		if !inOtherBuild && slices.Contains(settingsNames(), base) {
			found.settings = append(found.settings, name)
		}
		if base == gradleLock && !inOtherBuild {
			found.locks = append(found.locks, name)
		}
		if isGradleInput(name) || inPlugins && slices.Contains([]string{".kt", ".java", ".groovy"}, path.Ext(name)) {
			found.inputs = append(found.inputs, name)
		}
		return nil
	})
	return found, err
}

// isScript reports whether a file is a project's build script. Many builds name each after its directory.
func isScript(name string) bool {
	stem, isGradles := strings.CutSuffix(strings.TrimSuffix(path.Base(name), ".kts"), ".gradle")
	return isGradles && (stem == "build" || stem == path.Base(path.Dir(name)))
}

// isIncluded reports whether the settings name a project.
func isIncluded(fsys fs.FS, project string) bool {
	settings, _ := readOptional(fsys, settingsOf(fsys)) // loading the build reports the error
	for line := range strings.Lines(settings) {
		words := strings.FieldsFunc(line, func(c rune) bool { return strings.ContainsRune(`'":`, c) })
		saysOtherwise := func(mark string) bool { return strings.Contains(words[0], mark) }
		marks := []string{"includeBuild", "rootProject.name", "//"}
		if slices.Contains(words, project) && !slices.ContainsFunc(marks, saysOtherwise) {
			return true
		}
	}
	return false
}

// isOutput reports whether a directory holds what tools make, which differs between checkouts.
func isOutput(fsys fs.FS, dir string) bool {
	usual := slices.Contains([]string{"build", "out", "bin", "target", "node_modules"}, path.Base(dir))
	return usual && firstIn(fsys, dir, scriptNames()) == ""
}

func isGradleInput(name string) bool {
	endings := []string{
		".gradle", ".gradle.kts", ".versions.toml", ".lockfile", "gradle.properties", "versions.properties",
		"versions.props",
	}
	inGradleDir := path.Dir(name) == "gradle" && path.Ext(name) == ".toml"
	return inGradleDir || slices.ContainsFunc(endings, func(end string) bool { return strings.HasSuffix(name, end) })
}

// allLocked reports whether the locks can stand for the graph. A root with subprojects often has no dependencies.
func (f gradleFiles) allLocked(fsys fs.FS) bool {
	return len(f.locks) > 0 && !slices.ContainsFunc(f.scripts, func(script string) bool {
		if slices.Contains(f.locks, path.Join(path.Dir(script), gradleLock)) {
			return false
		}
		text, err := readOptional(fsys, script)
		return path.Dir(script) != "." || err != nil || strings.Contains("\n"+normalized(text), "\ndependencies")
	})
}

// fingerprint digests the inputs, and stays the same as pins come and go.
func (f gradleFiles) fingerprint(fsys fs.FS) (string, error) {
	var all strings.Builder
	for _, name := range f.inputs {
		text, err := readOptional(fsys, name)
		if err != nil {
			return "", err
		}
		if path.Base(name) == gradleLock {
			text = unpinnedLock(text)
		}
		all.WriteString("\x00" + name + "\x00" + normalized(withoutApply(name, text)))
	}
	return patch.SHA256([]byte(all.String())), nil
}

// lockedIn returns the release of a lock's line, which is GROUP:ARTIFACT:VERSION=CONFIGURATIONS.
func lockedIn(line string) (release, bool) {
	coordinates, _, _ := strings.Cut(normalized(line), "=")
	return parseRelease(coordinates)
}

func unpinnedLock(text string) string { return relock(text, func(r release) release { return r }) }

// relock puts change's answer in place of each locked release, which it is given without a suffix.
func relock(text string, change func(release) release) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		if locked, ok := lockedIn(line); ok {
			plain, _ := locked.plain()
			line = strings.Replace(line, locked.String(), change(plain).String(), 1)
		}
		out.WriteString(line)
	}
	return out.String()
}
