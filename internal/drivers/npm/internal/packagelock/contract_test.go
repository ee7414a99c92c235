package packagelock_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/packagelock"
	"github.com/socketpatch/socket-patch/internal/testing/contract"
)

func contractFixture() contract.Fixture {
	return contract.Fixture{
		Format: packagelock.Format{}, Generate: generateProject, Install: modelInstall, Respell: contract.RespellNPM,
	}
}

func TestContract(t *testing.T) { contract.Run(t, contractFixture()) }

func BenchmarkPins(b *testing.B) {
	contract.Growth(b, contractFixture(), lockkit.Examiner(packagelock.Examine))
}

// A modelNode is a lock or any entry of one, with the members in npm's order.
type modelNode struct {
	Name            string                `json:"name,omitempty"`
	LockfileVersion int                   `json:"lockfileVersion,omitempty"`
	Version         string                `json:"version,omitempty"`
	Resolved        string                `json:"resolved,omitempty"`
	Integrity       string                `json:"integrity,omitempty"`
	Dev             bool                  `json:"dev,omitempty"`
	Packages        map[string]*modelNode `json:"packages,omitempty"`
	Dependencies    map[string]*modelNode `json:"dependencies,omitempty"`
}

func generateProject(t *rapid.T) contract.Project {
	packages := contract.NPMPackages(t)
	lock := generateLock(t, packages)
	text, _ := json.MarshalIndent(lock, "", rapid.SampledFrom([]string{"  ", "    ", "\t"}).Draw(t, "indent"))
	files := contract.Files{"package.json": "{\n  \"name\": \"app\"\n}\n"}
	for _, name := range rapid.SampledFrom([][]string{{"package-lock.json"}, {"npm-shrinkwrap.json"}, {"package-lock.json", "npm-shrinkwrap.json"}}).Draw(t, "locks") {
		files[name] = string(text) + "\n"
	}
	if rc := rapid.SampledFrom([]string{"", "fund=false\nsave-exact=true\n", "fund=false\nallow-remote=all\n"}).Draw(t, ".npmrc"); rc != "" {
		files[".npmrc"] = rc
	}
	return contract.Project{Files: files, Packages: packages}
}

// generateLock installs each package once or twice, at the top or below the one before.
func generateLock(t *rapid.T, packages []ecosystems.Package) *modelNode {
	lock := &modelNode{Name: "app", LockfileVersion: rapid.IntRange(1, 3).Draw(t, "lockfileVersion"), Packages: map[string]*modelNode{"": {Name: "app"}}}
	withURLs := rapid.Bool().Draw(t, "resolved")
	parent, dir := lock, ""
	for i, pkg := range packages {
		for range rapid.IntRange(1, 2).Draw(t, "copies") {
			n := modelNode{Version: pkg.Version, Integrity: fmt.Sprintf("sha512-published%d==", i), Dev: rapid.Bool().Draw(t, "dev")}
			if withURLs {
				n.Resolved = fmt.Sprintf("https://registry.example/%s/-/%s-%s.tgz", pkg.Name, path.Base(pkg.Name), pkg.Version)
			}
			folder, legacy := pkg.Name, n
			if rapid.IntRange(0, 3).Draw(t, "alias") == 3 {
				folder, n.Name, legacy.Version = "alias", pkg.Name, "npm:"+pkg.Name+"@"+pkg.Version
			}
			if lock.Dependencies[folder] == nil && rapid.Bool().Draw(t, "hoisted") {
				parent, dir = lock, ""
			}
			if parent.Dependencies == nil {
				parent.Dependencies = map[string]*modelNode{}
			}
			dir = path.Join(dir, "node_modules", folder)
			lock.Packages[dir], parent.Dependencies[folder] = &n, &legacy
			parent = &legacy
		}
	}
	switch lock.LockfileVersion {
	case 1:
		lock.Packages = nil
	case 3:
		lock.Dependencies = nil
	}
	return lock
}

// modelInstall stands for every npm at once: any of them may read either file
// and either tree, and the newest needs leave to fetch from a URL.
func modelInstall(files contract.Files, pkg ecosystems.Package) (fetches []contract.Fetch, err error) {
	var visit func(key string, n *modelNode)
	visit = func(key string, n *modelNode) {
		if _, folder, ok := strings.Cut(key[max(strings.LastIndex(key, "node_modules/"), 0):], "node_modules/"); ok {
			key = folder
		}
		if cmp.Or(n.Name, key) == pkg.Name && n.Version == pkg.Version || n.Version == "npm:"+pkg.Name+"@"+pkg.Version {
			fetches = append(fetches, contract.Fetch{Location: strings.TrimPrefix(n.Resolved, "file:"), Digest: n.Integrity})
		}
		if strings.HasPrefix(n.Resolved, "https://patches.") && !strings.Contains(files[".npmrc"], "allow-remote=all\n") {
			err = errors.New("remote tarballs are not allowed")
		}
		for _, children := range []map[string]*modelNode{n.Packages, n.Dependencies} {
			for key, child := range children {
				visit(key, child)
			}
		}
	}
	for _, name := range []string{"package-lock.json", "npm-shrinkwrap.json"} {
		var lock modelNode
		if err := json.Unmarshal([]byte(cmp.Or(files[name], "{}")), &lock); err != nil {
			return nil, err
		}
		visit("", &lock)
	}
	return fetches, err
}
