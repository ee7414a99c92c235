package maven

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/txn"
)

const verificationFile = "gradle/verification-metadata.xml"

func (gradleFormat) Pin(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	// The graph is that of the project as it was found: the draft lacks the tool's answer.
	found, err := loadGradle(d.Project.Disk)
	if found == nil {
		return refuseAll(pins, err)
	}
	b, err := loadGradle(d)
	if b == nil {
		return err
	}
	changed := false
	for _, pin := range pins {
		if !found.graph.admits(pin) {
			continue
		}
		pin.Err = b.pin(d, pin)
		changed = changed || pin.Err == nil
	}
	if !changed {
		return nil
	}
	for name, text := range b.settings {
		b.settings[name] = withApply(name, text)
	}
	return b.save(d, ecosystems.Before)
}

// checkEditable returns why the build can take no pin.
func (b *gradleBuild) checkEditable() error {
	switch {
	case settingsOf(b.fsys) == "":
		return diag.New(codes.VendorLockEntryUnsupported, "the Gradle build has no settings file to load the pins").
			Fix("add an empty settings.gradle beside %s", b.main)
	case exists(b.fsys, verificationFile):
		return diag.New(codes.VendorLockEntryUnsupported,
			"%s would make Gradle refuse a patched jar, and socket-patch does not edit it", verificationFile).
			Fix("move it away, pin, and write it again with `gradle --write-verification-metadata sha256`")
	}
	for _, name := range slices.Sorted(maps.Keys(b.settings)) {
		if !applies(name, withApply(name, b.settings[name])) {
			return diag.New(codes.VendorLockEntryNotRewritable, "a line at the end of %s would not run", name).
				Fix("close its last comment, or take its `return` out")
		}
	}
	return nil
}

func (b *gradleBuild) pin(d *ecosystems.Draft, pin *ecosystems.Pin) error {
	line := scriptPin{release: releaseOf(pin.Package), uuid: strings.ToLower(pin.UUID)}
	if pin.Mode == ecosystems.Hosted {
		line.server = pin.Override.IndexURL
		line.sha256 = pin.Digests.SHA256
	}
	if b.pins[line.release] != line || b.unapplied() != "" {
		if err := b.checkEditable(); err != nil {
			return err
		}
	}
	b.pins[line.release] = line
	if pin.Mode == ecosystems.Hosted {
		return nil
	}
	return stockForGradle(d, line.release, line.uuid, pin.Artifact)
}

// stockForGradle completes the patch's repository, from which every file of the release now comes.
func stockForGradle(d *ecosystems.Draft, r release, uuid string, a ecosystems.Artifact) (err error) {
	pom, problem := publishedPom(d.Project, r, uuid)
	if problem != nil {
		return problem
	}
	const list = "<metadata><groupId>%s</groupId><artifactId>%s</artifactId>" +
		"<versioning><versions><version>%s</version></versions></versioning></metadata>\n"
	files := map[string][]byte{
		r.path(".pom"): pom,
		versionList(r): fmt.Appendf(nil, list, r.group, r.artifact, r.version),
	}
	if isSignedArtifact(a.Name) {
		files[r.path(".jar")], err = jarToServe(r.pkg(), a)
		if err != nil {
			return err
		}
	}
	sources := append(besideArtifact(d.Project.Disk, r, uuid), cachesOf(d.Project).allInGradle(r)...)
	for _, source := range sources {
		base := path.Base(source)
		forReading := strings.HasSuffix(base, "-sources.jar") || strings.HasSuffix(base, "-javadoc.jar")
		if forReading || base == r.file(".jar") || path.Ext(base) == ".sha1" {
			continue
		}
		data, err := d.Project.Disk.ReadFile(source)
		if err != nil {
			return err
		}
		files[r.dir()+"/"+base] = data
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := store(d, vendored(uuid, name), files[name], txn.Add); err != nil {
			return err
		}
	}
	return nil
}

// besideArtifact returns the other files in the directory of a vendored jar.
func besideArtifact(fsys ecosystems.FS, r release, uuid string) (names []string) {
	dir := vendored(uuid, r.dir())
	entries, _ := fsys.ReadDir(dir) // there is none before the first pin
	for _, entry := range entries {
		if !entry.IsDir() && entry.Name() != r.file(".jar") {
			names = append(names, path.Join(dir, entry.Name()))
		}
	}
	return names
}

func (gradleFormat) Unpin(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	b, err := loadGradle(d)
	if b == nil {
		return refuseAll(pins, err)
	}
	for _, pin := range pins {
		r := releaseOf(pin.Package)
		delete(b.pins, r)
		if r.check() != nil || !patch.IsUUID(pin.UUID) {
			continue
		}
		for _, name := range append(besideArtifact(d, r, pin.UUID), vendored(pin.UUID, versionList(r))) {
			if err := discard(d, name, txn.Clean); err != nil {
				return err
			}
		}
	}
	if len(b.pins) > 0 {
		return b.save(d, ecosystems.After)
	}
	for _, name := range slices.Sorted(maps.Keys(b.settings)) {
		b.settings[name] = withoutApply(name, b.settings[name])
		if strings.Contains(b.settings[name], scriptPath) {
			return diag.New(codes.RevertFailed, "%s names %s in a line that was edited", name, scriptPath).
				Fix("take that line out, then run this again")
		}
	}
	return b.save(d, ecosystems.After)
}

// save writes the settings, the locks and, in the given phase, the script. Any mix of old and
// new files fails aloud, since a lock and a hosted pin must agree on the suffix.
func (b *gradleBuild) save(d *ecosystems.Draft, scriptPhase txn.Phase) error {
	var err error
	for _, name := range slices.Sorted(maps.Keys(b.settings)) {
		err = cmp.Or(err, store(d, name, []byte(b.settings[name]), txn.Switch))
	}
	for _, name := range slices.Sorted(maps.Keys(b.locks)) {
		err = cmp.Or(err, store(d, name, []byte(relock(b.locks[name], b.lockedAs)), txn.Switch))
	}
	script := renderScript(b.pins)
	switch {
	case err != nil || normalized(script) == normalized(b.script):
		return err
	case len(b.pins) == 0:
		return discard(d, scriptPath, ecosystems.After)
	}
	return store(d, scriptPath, []byte(script), scriptPhase)
}
