package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// pyPlatforms maps uv's names for platforms to their wheels' tags.
func pyPlatforms() map[string]string {
	return map[string]string{
		"x86_64-unknown-linux-gnu":  "py3-none-manylinux2014_x86_64",
		"aarch64-unknown-linux-gnu": "py3-none-manylinux2014_aarch64",
		"aarch64-apple-darwin":      "py3-none-macosx_11_0_arm64",
		"x86_64-pc-windows-msvc":    "py3-none-win_amd64",
	}
}

// newWheelsProject depends on sprig, which has a wheel for each platform. The
// feed has a patch for each of them, or one for a single wheel under a variant.
func newWheelsProject(t *testing.T, each bool, variant string) *pyProject {
	p := newPyProject(t)
	for _, tag := range pyPlatforms() {
		files := pyRelease("sprig", "1.0", "", tag, "exposed")
		files["sprig/built.bin"] = tag
		p.serve(files)
		changes := testkit.Files{"sprig/__init__.py": "state = 'patched'\n"}
		if each {
			changes["sprig/built.bin"] = tag + " patched"
			p.offer("sprig@1.0?artifact_id="+tag+"-whl", files, changes)
		} else if strings.Contains(tag, "macosx") {
			p.offer("sprig@1.0"+variant, files, changes)
		}
	}
	p.Write(testkit.Files{"pyproject.toml": strings.Replace(pyManifest, "Demo_Lib[more]", "sprig", 1)})
	p.Exec(p.uv, "lock")
	return p
}

func (p *pyProject) expectEachPlatform(install ...string) {
	p.T.Helper()
	for platform, tag := range pyPlatforms() {
		p.emptyVenv()
		p.Exec(p.uv, append(install, "--python-platform", platform)...)
		code, built := p.Read(p.site()+"/sprig/__init__.py"), p.Read(p.site()+"/sprig/built.bin")
		if !strings.Contains(code, "patched") || !strings.HasPrefix(built, tag) {
			p.T.Fatalf("%s gets %q from the wheel for %s", platform, code, built)
		}
		p.Run("status")
	}
}

func TestPythonPinsEveryPlatformsWheel(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		mode, file string
		each       bool
	}{
		{mode: "vendored", file: "uv.lock"},
		{mode: "vendored", file: "uv.lock", each: true},
		{mode: "hosted", file: "uv.lock", each: true},
		{mode: "vendored", file: "pylock.toml"},
		{mode: "vendored", file: "requirements.txt", each: true},
		{mode: "hosted", file: "requirements.txt", each: true},
	} {
		t.Run(c.mode+" "+c.file, func(t *testing.T) {
			p := newWheelsProject(t, c.each, "")
			install := []string{"sync", "--locked"}
			if c.file != "uv.lock" {
				p.Exec(p.uv, "export", "--output-file", c.file)
				p.Remove("uv.lock")
				install = []string{"pip", "install", "-r", c.file}
			}
			p.emptyVenv()
			original := p.locks()
			p.Run("scan", "--mode", c.mode)
			pinned := p.locks()
			p.expectEachPlatform(install...)
			// Each wheel's patch names an advisory of its own.
			if attested := strings.Contains(p.Try("vex").Stdout, "not_affected"); attested == c.each {
				t.Errorf("the release is attested: %t", attested)
			}
			p.Run("scan", "--mode", c.mode)
			p.expectLocks("scanned on another platform", pinned)

			if wheels, _ := filepath.Glob(p.Path(".socket/vendor/pypi/*/*win_amd64.whl")); c.mode == "vendored" {
				p.Remove(strings.TrimPrefix(wheels[0], p.Dir+"/"))
				p.expectRed("is missing")
				p.Run("fix")
				p.Run("status")
			}
			p.Remove(".venv")
			p.Run("remove", "sprig")
			p.expectLocks("unpinned", original)
		})
	}
}

func TestPythonRefusesOnePlatformsWheel(t *testing.T) {
	p := newWheelsProject(t, false, "?artifact_id=py3-none-macosx_11_0_arm64-whl")
	p.emptyVenv()
	original := p.locks()
	for _, mode := range []string{"vendored", "hosted"} {
		if r := p.Try("scan", "--mode", mode); !strings.Contains(r.Output(), "--one-platform") {
			t.Errorf("%s mode says:\n%s", mode, r.Output())
		}
		p.expectLocks("refused", original)
	}
	p.Run("scan", "--mode", "vendored", "--one-platform")
	p.Run("scan", "--mode", "vendored")
	p.Run("status")
}

func TestPythonPortableWheelStandsInForTheRest(t *testing.T) {
	p := newWheelsProject(t, false, "?artifact_id=py3-none-macosx_11_0_arm64-whl")
	portable := p.publish("sprig", "1.0", "")
	changes := testkit.Files{"sprig/__init__.py": "state = 'patched'\n"}
	p.offer("sprig@1.0?artifact_id=py3-none-any-whl", portable, changes)
	p.emptyVenv()
	p.Exec(p.uv, "sync", "--locked", "--python-platform", "aarch64-apple-darwin")
	p.Run("scan", "--mode", "vendored")
	for platform := range pyPlatforms() {
		p.Exec(p.uv, "sync", "--locked", "--reinstall", "--python-platform", platform)
		if code := p.Read(p.site() + "/sprig/__init__.py"); !strings.Contains(code, "patched") {
			t.Errorf("%s gets %q", platform, code)
		}
	}
}
