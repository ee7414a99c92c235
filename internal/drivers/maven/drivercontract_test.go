package maven_test

import (
	"fmt"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/maven"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/testing/drivercontract"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// cacheForGradle lays a release out as Gradle caches it, and returns the directory of the jar.
func cacheForGradle(home *testkit.Project, name, version string, files testkit.Files) string {
	dir := fmt.Sprintf("gradle/caches/modules-2/files-2.1/lib.example/%s/%s/", name, version)
	stem := name + "-" + version
	home.Write(testkit.Files{
		dir + "a1/" + stem + ".jar": string(testkit.Zip(home.T, "", files)), dir + "b2/" + stem + ".pom": "<project/>",
	})
	return home.Path(dir + "a1")
}

// cacheForMaven lays leaf out as Maven caches it from a repository, or from `mvn install` if that is "".
func cacheForMaven(home *testkit.Project, version, repository string, files testkit.Files) string {
	jar := string(testkit.Zip(home.T, "", files))
	dir := cachedLeaf + "/" + version + "/"
	name := "leaf-" + version + ".jar"
	home.Write(testkit.Files{
		dir + name: jar, dir + name + ".sha1": patch.SHA1([]byte(jar)),
		dir + "_remote.repositories": name + ">" + repository + "=\n",
	})
	return home.Path(dir)
}

// lockedBuild needs no tool to be listed.
func lockedBuild(releases ...string) testkit.Files {
	files := testkit.Files{"settings.gradle": "", "build.gradle": ""}
	for _, r := range releases {
		files["gradle.lockfile"] += "lib.example:" + r + "=runtimeClasspath\n"
	}
	return files
}

func TestDriverContract(t *testing.T) {
	leaf := func(version string) ecosystems.Package {
		return ecosystems.NewPackage("maven", "lib.example/leaf", version)
	}
	download := func(l *drivercontract.Lab, pkg ecosystems.Package, files testkit.Files) string {
		l.Write(lockedBuild("leaf:" + pkg.Version))
		return cacheForGradle(l.Outside, "leaf", pkg.Version, files)
	}
	from := func(repository string) drivercontract.Layout {
		return func(l *drivercontract.Lab, pkg ecosystems.Package, files testkit.Files) string {
			l.Outside.Remove(cachedLeaf)
			return cacheForMaven(l.Outside, pkg.Version, repository, files)
		}
	}
	drivercontract.Run(t, drivercontract.Fixture{
		Driver: maven.Driver(), Release: leaf("1.0"), Upgrade: leaf("1.1"),
		NearMisses: []ecosystems.Package{leaf("1.0.0"), ecosystems.NewPackage("maven", "lib.example/Leaf", "1.0")},
		Source: func(ecosystems.Package) testkit.Files {
			return testkit.Files{"META-INF/MANIFEST.MF": "Made-By: test\n"}
		},
		Env:     cachesIn,
		Install: download, Share: download,
		Global: &drivercontract.Layouts{Install: from("central"), Link: from(""), Share: download},
	})
}
