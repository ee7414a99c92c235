package maven

import (
	"io/fs"
	"maps"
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

// parseChecksum reads a line of the checksums file.
func parseChecksum(line string) (digest, name string) {
	if fields := strings.Fields(normalized(line)); len(fields) == 2 {
		return fields[0], fields[1]
	}
	return "", ""
}

// trustedChecksums returns digests by the path in a repository.
func trustedChecksums(fsys fs.FS) map[string]string {
	text, _ := readOptional(fsys, checksums) // Maven reports a damaged one
	digests := map[string]string{}
	for line := range strings.Lines(text) {
		digest, name := parseChecksum(line)
		digests[name] = digest
	}
	return digests
}

// trust records the digests of hosted files, by their paths. An empty one takes the file's line out.
func trust(d *ecosystems.Draft, digests map[string]string) error {
	old, err := readOptional(d, checksums)
	if err != nil {
		return err
	}
	missing := maps.Clone(digests)
	text := splice.RemoveLines(old, func(line string) bool {
		have, name := parseChecksum(line)
		want, changes := digests[name]
		if have == want {
			delete(missing, name)
		}
		return changes && have != want
	})
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(missing)) {
		if missing[name] != "" {
			lines = append(lines, missing[name]+"  "+name)
		}
	}
	switch {
	case len(lines) > 0:
		text = splice.AppendLine(text, strings.Join(lines, splice.EOL(text)))
		return store(d, checksums, []byte(text), ecosystems.Before)
	case text == old:
		return nil
	case normalized(text) == "":
		return discard(d, checksums, ecosystems.After)
	}
	return store(d, checksums, []byte(text), ecosystems.After)
}
