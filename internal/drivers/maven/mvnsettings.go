package maven

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver/login"
	"github.com/socketpatch/socket-patch/internal/text/xmledit"
)

// mavenSettings are those of the user's that concern a pin.
type mavenSettings struct {
	localRepository string
	// mirrorsOf has each mirror's list of the repositories that it stands in for.
	mirrorsOf []string
}

// readMavenSettings passes over what it cannot read, which stops Maven itself.
func readMavenSettings(p ecosystems.Project) (s mavenSettings) {
	config, _ := readOptional(p.Disk, mavenConfig)
	jvmConfig, _ := readOptional(p.Disk, ".mvn/jvm.config")
	// From the weakest to the strongest.
	sources := []string{normalized(jvmConfig), p.Getenv("MAVEN_OPTS"), normalized(config), p.Getenv("MAVEN_ARGS")}
	words := strings.Fields(strings.Join(sources, " "))
	option := func(name string) (value string) {
		for i, word := range words {
			if rest, ok := strings.CutPrefix(word, name+"="); ok {
				value = rest
			} else if word == name && i+1 < len(words) {
				value = words[i+1]
			}
		}
		return filepath.ToSlash(strings.Trim(value, `"'`))
	}
	home := cmp.Or(option("-Duser.home"), login.Home(p, "."))
	s.localRepository = option("-Dmaven.repo.local")
	if home == "" {
		return s
	}
	text, _ := readOptional(p.Disk, cmp.Or(option("--settings"), option("-s"), home+"/.m2/settings.xml"))
	root, _ := xmledit.Parse(text)
	named := expand(root.Get("localRepository").Value(), func(name string) (string, bool) {
		if variable, ok := strings.CutPrefix(name, "env."); ok {
			return p.Getenv(variable), true
		}
		return home, name == "user.home"
	})
	s.localRepository = cmp.Or(s.localRepository, named, home+"/.m2/repository")
	for _, mirror := range root.Get("mirrors").All("mirror") {
		s.mirrorsOf = append(s.mirrorsOf, mirror.Get("mirrorOf").Value())
	}
	return s
}

// captures reports whether a mirror would stand in for one of our repositories.
func (s mavenSettings) captures(repo repository) bool {
	return slices.ContainsFunc(s.mirrorsOf, func(list string) bool {
		ids := strings.Split(strings.ReplaceAll(list, " ", ""), ",")
		external := repo.mode == ecosystems.Hosted && slices.Contains(ids, "external:*")
		return (external || slices.Contains(ids, "*")) && !slices.Contains(ids, "!"+repo.id())
	})
}
