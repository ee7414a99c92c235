package maven

import (
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"

	"deps.dev/util/semver"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/driver/dockerfile"
	"github.com/socketpatch/socket-patch/internal/driver/login"
)

// Driver describes the ecosystem to the core.
func Driver() *driver.Driver {
	return &driver.Driver{
		Ecosystem:      eco{},
		Canonical:      func(pkg ecosystems.Package) ecosystems.Package { return pkg },
		Files:          driver.Files{Manifests: manifests()},
		Self:           self,
		Survey:         survey,
		Confirm:        driver.EachAlone(confirm),
		Members:        members,
		Examine:        examine,
		MergeConflicts: mergeConflicts,
		Deploying:      deploying,
		Credentials:    login.Netrc,
		CheckVariant:   checkVariant,
		Resolvers: []driver.Resolver{
			{Path: mavenGraph, Resolve: resolveMaven},
			{Path: gradleGraph, Resolve: resolveGradle},
		},
		StopOnBadDigest: true,
		PinnedAs:        pinnedAs,
		Packed:          eco{},
		Bookkeeper:      eco{},
		Authoring:       driver.Authoring{Locate: locate, Versions: semver.Maven},
	}
}

type eco struct{}

func (eco) Type() string { return purlType }

func (eco) Formats() []ecosystems.Format {
	return []ecosystems.Format{pomFormat{graphPath: mavenGraph}, gradleFormat{}}
}

func manifests() []string { return slices.Concat([]string{rootPom}, scriptNames(), settingsNames()) }

func self(fsys fs.FS) (ecosystems.Package, bool) {
	p, err := readPom(fsys, rootPom)
	if err != nil {
		return ecosystems.Package{}, false
	}
	r := p.coordinates()
	return r.pkg(), r.check() == nil
}

// members returns none for a build that does not parse: reading the lock reports that.
func members(fsys fs.FS) (dirs driver.Patterns) {
	var files []string
	if poms, err := readReactor(fsys); err == nil {
		// A module's own Gradle build is no part of Maven's.
		files = slices.DeleteFunc(poms.paths(), func(name string) bool {
			return firstIn(fsys, path.Dir(name), settingsNames()) != ""
		})
	}
	if settingsOf(fsys) != "" {
		if found, err := findGradleFiles(fsys); err == nil {
			files = slices.Concat(files, found.scripts, found.settings)
		}
	}
	literal := strings.NewReplacer("*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`, "!", `\!`)
	for _, name := range files {
		if dir := path.Dir(name); dir != "." {
			dirs = append(dirs, literal.Replace(dir))
		}
	}
	return dirs
}

// checkVariant refuses a patch for any file of a release but its main jar.
func checkVariant(pkg ecosystems.Package, qualifiers string) error {
	values, err := url.ParseQuery(qualifiers)
	if err == nil && values.Get("classifier") == "" && isJar(values.Get("ext")) && isJar(values.Get("type")) {
		return nil
	}
	return diag.New(codes.ChangeUnsupported, "the patch for %s is for %s, and only a main jar can be pinned",
		pkg, qualifiers).Fix("upgrade the package instead")
}

func isJar(kind string) bool { return kind == "" || kind == "jar" }

// deploying warns of a container build that resolves dependencies without our files.
func deploying(p ecosystems.Project, mode driver.Mode) []*ecosystems.Problem {
	if mode != driver.Vendored && settingsOf(p.Disk) == "" {
		return nil
	}
	builds := func(words []string) bool {
		return len(words) > 0 && slices.Contains([]string{"mvn", "mvnw", "gradle", "gradlew"}, words[0])
	}
	return dockerfile.LeavesBehind(p.Disk, dockerfile.Need{Installs: builds, Manifests: manifests(), Dir: ".socket"})
}

// pinnedAs has the suffixed version, which is the one that scanners report.
func pinnedAs(e ecosystems.Entry) (ecosystems.Package, bool) {
	r, ok := parseRelease(e.Key)
	return r.pkg(), ok
}
