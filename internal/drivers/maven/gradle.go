package maven

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
)

// gradleFormat is a Gradle build: its settings, our script, and its locks or the graph that stands in for them.
type gradleFormat struct{}

func (gradleFormat) Flavor() string { return "gradle" }

// A gradleBuild is what a project's files say.
type gradleBuild struct {
	fsys ecosystems.FS
	// main is the root's settings, or else its build script.
	main   string
	script string
	pins   map[release]scriptPin
	// settings and locks are texts by path.
	settings, locks map[string]string
	// fingerprint is "" if the locks are the graph.
	fingerprint string
	graph       graph
}

// loadGradle returns nil if the project has no Gradle build.
func loadGradle(fsys ecosystems.FS) (*gradleBuild, error) {
	b := &gradleBuild{fsys: fsys, settings: map[string]string{}, locks: map[string]string{}}
	b.main = cmp.Or(settingsOf(fsys), firstIn(fsys, ".", scriptNames()))
	if b.main == "" {
		return nil, nil
	}
	files, err := findGradleFiles(fsys)
	if err != nil {
		return nil, diag.New(codes.LockUnread, "the files of the Gradle build cannot be listed: %w", err).
			Fix("check the directory's permissions")
	}
	if err := b.readTexts(files); err != nil {
		return nil, err
	}
	if files.allLocked(fsys) {
		b.graph = b.lockedGraph()
		return b, nil
	}
	b.fingerprint, err = files.fingerprint(fsys)
	if err != nil {
		return nil, err
	}
	b.graph = readGraph(fsys, gradleGraph, b.fingerprint)
	return b, nil
}

func (b *gradleBuild) readTexts(files gradleFiles) (err error) {
	for _, name := range files.locks {
		b.locks[name], err = readOptional(b.fsys, name)
		if err != nil {
			return err
		}
	}
	for _, name := range files.settings {
		b.settings[name], err = readOptional(b.fsys, name)
		if err != nil {
			return err
		}
	}
	b.script, err = readOptional(b.fsys, scriptPath)
	if err != nil {
		return err
	}
	b.pins, err = parseScript(b.script)
	return err
}

func (b *gradleBuild) lockedGraph() graph {
	g := newGraph("")
	for name, text := range b.locks {
		for line := range strings.Lines(text) {
			if locked, ok := lockedIn(line); ok {
				r, _ := locked.plain()
				g.add(r, name)
			}
		}
	}
	return g
}

// lockedAs returns a release as the locks must name it.
func (b *gradleBuild) lockedAs(r release) release {
	if pin, pinned := b.pins[r]; pinned {
		return pin.locked()
	}
	return r
}

func (gradleFormat) Read(fsys ecosystems.FS) (*ecosystems.Lock, error) {
	b, err := loadGradle(fsys)
	if problem := unreadable(err); problem != nil {
		return &ecosystems.Lock{Opaque: problem}, nil
	}
	if b == nil {
		return nil, err
	}
	lock := &ecosystems.Lock{Files: []string{b.main, scriptPath}, Opaque: b.graph.unknown}
	if b.script == "" {
		lock.Files = lock.Files[:1]
	}
	lock.Files = append(lock.Files, slices.Sorted(maps.Keys(b.locks))...)
	if !applies(b.main, b.settings[b.main]) {
		b.pins = nil
	}
	ofAll, ofLocks := b.damage(), b.mislocked()
	for _, pin := range inOrder(b.pins) {
		e := pin.entry(fsys, b.main)
		e.Stale = cmp.Or(ofAll, ofLocks[pin.release], b.lacking(pin))
		lock.Entries = append(lock.Entries, e)
	}
	for _, r := range b.graph.releases() {
		if _, pinned := b.pins[r]; !pinned {
			lock.Entries = append(lock.Entries, ecosystems.Entry{Package: r.pkg(), File: b.main, Key: r.String()})
		}
	}
	return lock, nil
}

// damage says why Gradle would follow none of the pins, or returns "".
func (b *gradleBuild) damage() string {
	if normalized(b.script) != normalized(renderScript(b.pins)) {
		return scriptPath + " has been edited"
	}
	if name := b.unapplied(); name != "" {
		return name + " does not apply " + scriptPath
	}
	return ""
}

// mislocked says, by release, which lock has another version than its pin gives.
func (b *gradleBuild) mislocked() map[release]string {
	found := map[release]string{}
	for _, name := range slices.Sorted(maps.Keys(b.locks)) {
		for line := range strings.Lines(b.locks[name]) {
			locked, _ := lockedIn(line)
			if r, _ := locked.plain(); locked != b.lockedAs(r) {
				found[r] = name + " has " + locked.String()
			}
		}
	}
	return found
}

// lacking says what is wrong with a vendored pin's repository, or returns "".
func (b *gradleBuild) lacking(pin scriptPin) string {
	if pin.server != "" {
		return ""
	}
	for _, name := range []string{pin.path(".pom"), versionList(pin.release)} {
		if name := vendored(pin.uuid, name); !exists(b.fsys, name) {
			return name + " is missing"
		}
	}
	if name := vendored(pin.uuid, pin.path(".jar")); name != artifactPath(b.fsys, pin.release, pin.uuid) {
		if jar, _ := b.fsys.ReadFile(name); !servesArtifact(b.fsys, pin.release, pin.uuid, jar) {
			return name + " is not the vendored jar"
		}
	}
	return ""
}

// unapplied returns a settings file that does not load the pins, or "".
func (b *gradleBuild) unapplied() string {
	for _, name := range slices.Sorted(maps.Keys(b.settings)) {
		if !applies(name, b.settings[name]) {
			return name
		}
	}
	return ""
}

// versionList is the file without which a range would pass a vendored release over.
func versionList(r release) string { return path.Dir(r.dir()) + "/maven-metadata.xml" }
