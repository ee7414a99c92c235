package e2e

import (
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/scanners"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// sitePackages returns a project's environment as an image would hold it.
func (p *pyProject) sitePackages() testkit.Files {
	layer := testkit.Files{}
	for name, text := range p.ReadTree(".venv/lib") {
		layer["usr/local/lib/"+name] = text
	}
	return layer
}

func plainRequirements(_ *testing.T, p *pyProject) []string {
	p.Write(testkit.Files{"requirements.txt": "leaf==2.0\nother==3.0\n"})
	return []string{p.uv, "pip", "install", "--python", p.python(), "-r", "requirements.txt"}
}

func TestScannersWithPython(t *testing.T) {
	t.Parallel()
	for file, setup := range map[string]pySetup{
		"requirements.txt": plainRequirements, "uv.lock": uvSetup(pyUV, ""), "poetry.lock": poetrySetup(pyPoetry),
	} {
		for _, mode := range []string{"agent", "vendored", "hosted"} {
			t.Run(file+"/"+mode, func(t *testing.T) {
				withImage := file == "requirements.txt" && mode == "vendored"
				if !withImage {
					testkit.MatrixOnly(t)
				}
				p := newPyProject(t)
				p.emptyVenv()
				install := setup(t, p)
				p.Exec(install[0], install[1:]...)
				said := p.Run("scan", "--mode", mode).Output()
				if again := p.Run("scan", "--mode", mode).Output(); strings.Contains(again, "socket-patch sbom") {
					t.Errorf("scan warns a second time:\n%s", again)
				}
				if mode != "agent" {
					p.emptyVenv()
					p.Exec(install[0], install[1:]...)
				}
				if withImage {
					p.Write(testkit.Files{"../image.tar": scanners.Image(t, "app:1.0", p.sitePackages())})
				}
				c := scanners.Case{File: file, Mode: mode, Type: "pypi", Name: "leaf", Said: said, Hide: ".venv"}
				scanners.Follow(p.Project, c)
			})
		}
	}
}

func TestScannersWithGo(t *testing.T) {
	t.Parallel()
	for _, mode := range goModes {
		t.Run(mode, func(t *testing.T) {
			if mode != "agent" {
				testkit.MatrixOnly(t)
			}
			g := newGoProject(t)
			said := g.Run("scan", "--mode", mode).Output()
			g.Exec("go", "mod", "download")
			c := scanners.Case{File: "go.mod", Mode: mode, Type: "golang", Name: goLeaf, Said: said}
			scanners.Follow(g.Project, c)
		})
	}
}

func TestScannersWithNPM(t *testing.T) {
	testkit.MatrixOnly(t)
	testkit.Slow(t)
	for _, mode := range []string{"agent", "vendored", "hosted"} {
		s := newNPMSite(t, "11.19.1")
		c := scanners.Case{File: "package-lock.json", Mode: mode, Type: "npm", Name: "@sindresorhus/is"}
		c.Said = s.Run("scan", "--mode", mode).Output()
		if mode != "agent" {
			s.cleanInstall()
		}
		scanners.Follow(s.Project, c)
	}
}

func TestScannersWithCargo(t *testing.T) {
	testkit.MatrixOnly(t)
	for _, mode := range []string{"vendored", "hosted"} {
		t.Run(mode, func(t *testing.T) {
			p := newCargoProject(t, cargoSingle)
			c := scanners.Case{File: "Cargo.lock", Mode: mode, Type: "cargo", Name: "leaf"}
			c.Said = p.Run("scan", "--mode", mode).Output()
			p.Exec("cargo", "fetch")
			scanners.Follow(p.Project, c)
		})
	}
}

// A published document names the image, and must cover no other.
func TestScannersKnowAnImageByTheProduct(t *testing.T) {
	testkit.MatrixOnly(t)
	p := newPyProject(t)
	install := plainRequirements(t, p)
	p.Run("scan", "--mode", "vendored")
	p.emptyVenv()
	p.Exec(install[0], install[1:]...)
	fixed := p.Run("list", "--json").JSON("events.0.details.vulnerabilities.0")
	flaw := scanners.Advisory{GHSA: fixed.Get("id").Str, CVE: fixed.Get("cves.0").Str, Type: "pypi", Name: "leaf"}
	scan := p.With(scanners.Install(t, flaw)...)
	host, digest := scanners.Push(t, p.sitePackages())
	image := host + "/team/app"
	t.Run("archive", func(t *testing.T) {
		const tagged = "registry.example/team/app:1.0"
		p.Write(testkit.Files{"../image.tar": scanners.Image(t, tagged, p.sitePackages())})
		p.Run("vex", "--product", tagged, "-O", "../vex.json")
		r := scan.Exec("sh", "-c",
			"grype docker-archive:../image.tar --name registry.example/team/app --vex ../vex.json --show-suppressed")
		if !flaw.IsIn(r.Stdout) || !strings.Contains(r.Stdout, "suppressed") {
			t.Errorf("grype gave:\n%s", r.Output())
		}
	})
	for product, covers := range map[string]bool{
		image + "@" + digest: true, "pkg:oci/app": true,
		image + ":2.0": false, image + "@sha256:" + strings.Repeat("a", 64): false,
	} {
		p.Run("vex", "--product", product, "-O", "../vex.json")
		for _, command := range []string{"grype registry:", "trivy image --image-src remote "} {
			r := scan.Exec("sh", "-c", command+image+":1.0 --vex ../vex.json")
			if flaw.IsIn(r.Stdout) == covers {
				t.Errorf("with the product %s, `%s` gave:\n%s", product, command, r.Output())
			}
		}
	}
}
