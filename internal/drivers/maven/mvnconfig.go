package maven

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/txn"
)

const (
	mavenConfig = ".mvn/maven.config"
	checksums   = ".mvn/checksums/checksums.sha256"
	// configMark precedes our lines, since Maven 3.8 takes no comment there. Its value says whether we made the file.
	configMark = "-Dsocket-patch.config="
	// offlineKey lets `mvn --offline` read a vendored repository.
	offlineKey = "-Daether.offline.protocols="
)

// trustOptions make Maven 3.9 hold a download against the checksums file.
func trustOptions() []string {
	const check, source = "-Daether.artifactResolver.postProcessor.trustedChecksums", "-Daether.trustedChecksumsSource"
	return []string{
		check + "=true",
		check + ".checksumAlgorithms=SHA-256",
		check + ".failIfMissing=false",
		source + ".summaryFile=true",
		source + ".summaryFile.basedir=${session.rootDirectory}/.mvn/checksums",
		source + ".summaryFile.originAware=false",
	}
}

// configure makes our part of maven.config what the pins need. An option that the user has set is kept.
func configure(d *ecosystems.Draft, hasVendored bool, phase txn.Phase) error {
	old, err := readOptional(d, mavenConfig)
	if err != nil {
		return err
	}
	var wanted []string
	if hasVendored {
		wanted = append(wanted, offlineKey+"file")
	}
	text, created := withoutOurOptions(old)
	created = created || !exists(d, mavenConfig)
	if sums, _ := readOptional(d, checksums); strings.Contains(sums, suffixMark) {
		wanted = append(wanted, trustOptions()...)
	} else if forgetReferenceConfig(d.Ledger) {
		created = true
		for _, option := range trustOptions() {
			text = splice.RemoveLine(text, option)
		}
	}
	wanted = slices.DeleteFunc(wanted, func(option string) bool {
		key, _, _ := strings.Cut(option, "=")
		return strings.Contains(text, key+"=")
	})
	if len(wanted) == 0 && created && normalized(text) == "" {
		return discard(d, mavenConfig, ecosystems.After)
	}
	if len(wanted) > 0 {
		mark := configMark + "extended"
		if created {
			mark = configMark + "created"
		}
		for _, line := range append([]string{mark}, wanted...) {
			text = splice.AppendLine(text, line)
		}
	}
	return store(d, mavenConfig, []byte(text), phase)
}

func withoutOurOptions(text string) (_ string, created bool) {
	_, ours, marked := strings.Cut(text, configMark)
	if !marked {
		return text, false
	}
	words := strings.Fields(ours)
	for _, option := range append(trustOptions(), offlineKey+"file") {
		if slices.Contains(words, option) {
			text = splice.RemoveLine(text, option)
		}
	}
	text = splice.RemoveLine(splice.RemoveLine(text, configMark+"created"), configMark+"extended")
	return text, strings.HasPrefix(ours, "created")
}

// forgetReferenceConfig reports whether the reference client has added the trust options, and drops that record.
func forgetReferenceConfig(ledger *ecosystems.Ledger) (added bool) {
	ledger.Hosted = slices.DeleteFunc(ledger.Hosted, func(e ecosystems.Edit) bool {
		added = added || e.Kind == "redirect_maven_config"
		return e.Kind == "redirect_maven_config" || e.Kind == "redirect_maven_trusted_checksums"
	})
	return added
}

// checksumLine returns the line that the checksums file has for a path, or "".
func checksumLine(text, name string) string {
	for line := range strings.SplitSeq(normalized(text), "\n") {
		if fields := strings.Fields(line); len(fields) == 2 && fields[1] == name {
			return line
		}
	}
	return ""
}

func trustedChecksum(fsys fs.FS, name string) string {
	text, _ := readOptional(fsys, checksums) // Maven reports a damaged one
	digest, _, _ := strings.Cut(checksumLine(text, name), " ")
	return digest
}

// trust records the digests of a hosted release's files.
func trust(d *ecosystems.Draft, served release, pin *ecosystems.Pin) error {
	old, err := readOptional(d, checksums)
	text := old
	digests := []string{pin.Digests.SHA256, pin.Override.Identifiers[pomDigest]}
	for i, name := range []string{served.path(".jar"), served.path(".pom")} {
		want := digests[i] + "  " + name
		have := checksumLine(text, name)
		if digests[i] == "" || have == want {
			continue
		}
		if have != "" {
			text = splice.RemoveLine(text, have)
		}
		text = splice.AppendLine(text, want)
	}
	if err != nil || text == old {
		return err
	}
	return store(d, checksums, []byte(text), ecosystems.Before)
}

func distrust(d *ecosystems.Draft, served release) error {
	old, err := readOptional(d, checksums)
	text := old
	for _, name := range []string{served.path(".pom"), served.path(".jar")} {
		if line := checksumLine(text, name); line != "" {
			text = splice.RemoveLine(text, line)
		}
	}
	switch {
	case err != nil || text == old:
		return err
	case normalized(text) == "":
		return discard(d, checksums, ecosystems.After)
	}
	return store(d, checksums, []byte(text), ecosystems.After)
}
