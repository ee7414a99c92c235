package npm

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
)

func TestInstalledCopyPacksAndUnpacks(t *testing.T) {
	tr := newTree(t, `
		../cache/file = cached
		node_modules/@s/a/package.json = {"bundleDependencies": []}
		node_modules/@s/a/bin/run = run
		node_modules/@s/a/linked.js -> TOP/cache/file
		node_modules/@s/a/node_modules/b b@1`)
	must(t, os.Chmod(tr.Root+"/node_modules/@s/a/bin/run", 0o755))
	pkg := release("@s/a@1")
	files, err := eco{}.Gather(tr.Disk, ecosystems.Copy{Dir: "node_modules/@s/a"})
	must(t, err)
	artifact, err := eco{}.Pack(pkg, files, nil)
	must(t, err)
	got, err := eco{}.Unpack(pkg, artifact.Archive)
	must(t, err)
	want := ecosystems.Tree{
		"package.json": {Data: []byte(`{"bundleDependencies": []}`)},
		"bin/run":      {Data: []byte("run"), Executable: true},
		"linked.js":    {Data: []byte("cached")},
	}
	if artifact.Name != "@s/a-1.tgz" || !reflect.DeepEqual(got, want) {
		t.Errorf("packed %s with %v", artifact.Name, got)
	}
	served, err := eco{}.Pack(pkg, files, &ecosystems.Artifact{Name: "download", Archive: []byte("served")})
	if err != nil || served.Name != artifact.Name || string(served.Archive) != "served" {
		t.Errorf("a served archive became %s, %q, %v", served.Name, served.Archive, err)
	}
}

func TestPackRefuses(t *testing.T) {
	for _, c := range []struct{ id, manifest, code string }{
		{"../a@1", "{}", "unsafe_coordinates"},
		{"a@1/../../b", "{}", "unsafe_coordinates"},
		{"@s@1", "{}", "unsafe_coordinates"},
		{"a@1#x", "{}", "unsafe_coordinates"},
		{"a@1", `{"bundledDependencies": ["b"]}`, "vendor_bundled_deps_unsupported"},
		{"a@1", `{"bundleDependencies": true, "dependencies": {"b": "1"}}`, "vendor_bundled_deps_unsupported"},
	} {
		_, err := eco{}.Pack(release(c.id), ecosystems.Tree{"package.json": {Data: []byte(c.manifest)}}, nil)
		if diag.Code(err, "") != c.code {
			t.Errorf("%s %s: %v", c.id, c.manifest, err)
		}
	}
}

func TestPublished(t *testing.T) {
	const host = "https://registry.example/"
	tr := newTree(t, `
		.yarnrc.yml = npmRegistryServer: `+host+`yarn\nnpmScopes: {y: {npmRegistryServer: "`+host+`y"}}
		bunfig.toml = [install]\nregistry = "`+host+`bun"\n[install.scopes]\nb = { url = "`+host+`b/", token = "t" }`)
	answers := map[string]string{"npm registry": host, "npm @n:registry": host + "n", "pnpm registry": host + "pnpm"}
	tr.Ask = func(program string, args ...string) (string, error) { return answers[program+" "+args[2]], nil }
	for _, c := range []struct{ lock, id, location, env, want string }{
		{"yarn.lock", "a@1", host + "locked.tgz#sha", "", "locked.tgz"},
		{"yarn.lock", "a@1", host + "locked.tgz", host + "env/", "locked.tgz"},
		{"yarn.lock", "a@1", "", host + "env/", "env/a/-/a-1.tgz"},
		{"package-lock.json", "@s/a@1", "", "", "@s/a/-/a-1.tgz"},
		{"package-lock.json", "@n/a@1", "", "", "n/@n/a/-/a-1.tgz"},
		{"pnpm-lock.yaml", "a@1", "", "", "pnpm/a/-/a-1.tgz"},
		{"yarn.lock", "a@1", "", "", "yarn/a/-/a-1.tgz"},
		{"yarn.lock", "@y/a@1", "", "", "y/@y/a/-/a-1.tgz"},
		{"bun.lock", "a@1", "", "", "bun/a/-/a-1.tgz"},
		{"bun.lock", "@b/a@1", "", "", "b/@b/a/-/a-1.tgz"},
		{"bun.lock", "@n/a@1", "", "", "n/@n/a/-/a-1.tgz"},
	} {
		tr.Getenv = func(name string) string { return map[string]string{"SOCKET_NPM_REGISTRY": c.env}[name] }
		got, err := eco{}.Published(tr.Project, ecosystems.Entry{Package: release(c.id), File: c.lock, Location: c.location})
		if got != host+c.want {
			t.Errorf("%v: got %q, %v", c, got, err)
		}
	}
	clear(answers)
	if _, err := (eco{}).Published(tr.Project, ecosystems.Entry{Package: release("a@1")}); err == nil || !strings.Contains(err.Error(), "SOCKET_NPM_REGISTRY") {
		t.Errorf("with no registry: %v", err)
	}
}
