package maven_test

import (
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/scanners"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

func TestScannersWithMaven(t *testing.T) {
	testkit.MatrixOnly(t)
	for _, mode := range []string{"vendored", "hosted"} {
		t.Run(mode, func(t *testing.T) {
			p := newMavenLab(t).project(reactor())
			c := scanners.Case{File: "pom.xml", Mode: mode, Type: "maven", Name: "lib.example:leaf", Modules: true}
			c.Said = p.Run("scan", "--mode", mode, "--yes").Output()
			mavenRuns(p, patched, ".", both())
			scanners.Follow(p, c)
		})
	}
}

func TestScannersWithGradle(t *testing.T) {
	testkit.MatrixOnly(t)
	_, checkout := gradleLab(t, groovyBuild)
	p := checkout()
	lockAll(p)
	gradleRuns(p, flawed, 2, ".")
	for _, mode := range []string{"vendored", "hosted"} {
		c := scanners.Case{File: "gradle.lockfile", Mode: mode, Type: "maven", Name: "lib.example:leaf", Modules: true}
		c.Said = p.Run("scan", "--mode", mode, "--yes").Output()
		gradleRuns(p, patched, 2, ".")
		scanners.Follow(p, c)
	}
}
