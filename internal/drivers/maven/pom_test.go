package maven

import (
	"archive/zip"
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/testing/contract"
)

func pad(version string) release {
	return release{group: "lib.example", artifact: "pad", version: version}
}

// twoModules has modules a and b, which get these versions of pad.
func twoModules(root, a string, versions ...string) contract.Files {
	g := newGraph("")
	g.add(pad(versions[0]), "a/pom.xml")
	g.add(pad(versions[1]), "b/pom.xml")
	return withGraph(contract.Files{
		rootPom:     rootHead + "<modules><module>a</module><module>b</module></modules>" + root + "</project>",
		"a/pom.xml": moduleHead + "<artifactId>a</artifactId>" + a + "</project>",
		"b/pom.xml": moduleHead + "<artifactId>b</artifactId></project>",
	}, g)
}

func pinPad(t *testing.T, files contract.Files) (*contract.Desk, *ecosystems.Pin) {
	desk := contract.NewDesk(t, pomFormat{graphPath: testGraph}, files)
	pin := contract.NewPatch(pad("1").pkg(), 1, publish).Pin(ecosystems.Hosted)
	desk.Pin(pin)
	return desk, pin
}

func TestWhichPomsGetTheVersion(t *testing.T) {
	list := func(version string) string { return "<dependencies>" + declare(pad(""), version) + "</dependencies>" }
	profile := "<profiles><profile>" + list("1") + "</profile></profiles>"
	plugin := "<build><plugins><plugin>" + list("1") + "</plugin></plugins></build>"
	for name, c := range map[string]struct {
		files contract.Files
		want  string
	}{
		"both transitive":       {twoModules("", "", "1", "1"), "pom.xml"},
		"another version":       {twoModules("", "", "1", "2"), "a/pom.xml"},
		"other version its own": {twoModules("", list("2"), "2", "1"), "pom.xml"},
		"outside property":      {twoModules("", list("${theirs}"), "1", "2"), "a/pom.xml"},
		"range":                 {twoModules("", list("[1,2)"), "1", "1"), "a/pom.xml pom.xml"},
		"profile":               {twoModules("", profile, "1", "1"), "a/pom.xml pom.xml"},
		"plugin and comment":    {twoModules("", plugin+"<!--"+list("1")+"-->", "1", "1"), "pom.xml"},
	} {
		desk, pin := pinPad(t, c.files)
		got := slices.DeleteFunc([]string{"a/pom.xml", "b/pom.xml", rootPom}, func(name string) bool {
			return !strings.Contains(desk.Files[name], suffixMark)
		})
		if pin.Err != nil || strings.Join(got, " ") != c.want {
			t.Errorf("%s: pinned in %v, not in %s (%v)", name, got, c.want, pin.Err)
		}
		desk.Unpin(pin)
		if diff := c.files.Diff(desk.Files); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestPomsThatAreRefused(t *testing.T) {
	managed := func(inner string) string {
		return "<dependencyManagement><dependencies>" + inner + "</dependencies></dependencyManagement>"
	}
	unknownGroup := "<dependencies>" + declare(release{group: "${theirs}", artifact: "pad"}, "1") + "</dependencies>"
	outdated := twoModules("", "", "1", "1")
	outdated[rootPom] = strings.Replace(outdated[rootPom], "</project>", managed(declare(pad(""), "2"))+"</project>", 1)
	for want, files := range map[string]contract.Files{
		"cannot be edited safely": twoModules("", unknownGroup, "1", "1"),
		"without that version":    twoModules(managed(declare(pad(""), "")), "", "1", "1"),
		"the pin gives it 1":      twoModules(managed(declare(pad(""), "${v}")), "", "1", "2"),
		"as it is now":            outdated,
	} {
		if _, pin := pinPad(t, files); pin.Err == nil || !strings.Contains(pin.Err.Error(), want) {
			t.Errorf("got %v, want %q", pin.Err, want)
		}
	}
}

func TestHostedPinOfTheReferenceClientIsTakenOut(t *testing.T) {
	files := twoModules("", "", "1", "1")
	pin := contract.NewPatch(pad("1").pkg(), 1, publish).Pin(ecosystems.Hosted)
	served := pad("1").suffixed(pin.UUID)
	desk := contract.NewDesk(t, pomFormat{graphPath: testGraph}, files)
	desk.Files[rootPom] = strings.Replace(files[rootPom], "</project>", "<dependencyManagement>\n<dependencies>\n"+
		declare(served, served.version)+"</dependencies>\n</dependencyManagement>\n<repositories>\n<repository><id>"+
		hostedID+pin.UUID+"</id><url>"+pin.Location+"</url></repository>\n</repositories></project>", 1)
	desk.Files[mavenConfig] = strings.Join(trustOptions(), "\n") + "\n"
	desk.Files[checksums] = "cc  " + served.path(".jar") + "\n"
	desk.Ledger.Hosted = []ecosystems.Edit{
		{Kind: "redirect_maven_dep_management", Key: "lib.example:pad"}, {Kind: "redirect_maven_config"},
	}
	desk.Unpin(pin)
	if diff := files.Diff(desk.Files); diff != "" || len(desk.Ledger.Hosted) > 0 {
		t.Errorf("%s\nleft in the ledger: %v", diff, desk.Ledger.Hosted)
	}
}

func TestDependencyFromAnOutsideParentIsNoticed(t *testing.T) {
	root := &pom{path: rootPom}
	if err := root.set(rootHead + "</project>"); err != nil {
		t.Fatal(err)
	}
	g, err := (&mavenBuild{poms: reactor{root}}).readTrees("app:root:jar:1\n" +
		"\\- lib.example:pad:jar:1:compile (optional)\n   +- lib.example:pad:jar:tests:3:test\n" +
		"   \\- lib.example:deep:jar:2:compile\n")
	deep := release{group: "lib.example", artifact: "deep", version: "2"}
	if err != nil || len(g.Users) != 2 || g.obstacleTo(pad("1")) == nil || !g.has(deep) || g.obstacleTo(deep) != nil {
		t.Errorf("got %+v, %v", g, err)
	}
}

func TestPackedJarLosesItsSignature(t *testing.T) {
	files := ecosystems.Tree{}
	given := []string{"A.class", "a/b/C.class", jarManifest, "META-INF/K.SF", "META-INF/k.rsa", "META-INF/x/K.SF"}
	for _, name := range given {
		files[name] = ecosystems.File{Data: []byte(name)}
	}
	a, err := eco{}.Pack(pad("1").pkg(), files, &ecosystems.Artifact{Archive: []byte("signed")})
	if err != nil {
		t.Fatal(err)
	}
	jar, err := zip.NewReader(bytes.NewReader(a.Archive), int64(len(a.Archive)))
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, f := range jar.File {
		names = append(names, f.Name)
	}
	const want = "META-INF/ META-INF/MANIFEST.MF A.class META-INF/x/ META-INF/x/K.SF a/ a/b/ a/b/C.class"
	if got := strings.Join(names, " "); got != want {
		t.Errorf("got %s", got)
	}
}

func FuzzPinLeavesNoTrace(f *testing.F) {
	f.Add("<project><repositories/></project>")
	f.Add("\ufeff<project>\r\n\t<dependencyManagement>\r\n\t</dependencyManagement><!-- end --></project>")
	f.Fuzz(func(t *testing.T, text string) {
		p := &pom{path: rootPom}
		if p.set(text) != nil || strings.Contains(text, "socket") {
			return
		}
		const uuid = "11111111-1111-4111-8111-111111111111"
		if p.manage(pad("1").suffixed(uuid)) != nil || p.addRepositories(repository{uuid: uuid}) != nil {
			return // which refuses the pin
		}
		if back := unpinnedPomText(p.text); back != text {
			t.Errorf("%q came back as %q", text, back)
		}
	})
}
