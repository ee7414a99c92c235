package jsr

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/tailscale/hujson"
	"pgregory.net/rapid"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/testing/contract"
)

func TestContract(t *testing.T) { contract.Run(t, fixture()) }

func BenchmarkPins(b *testing.B) { contract.Growth(b, fixture(), examine) }

func fixture() contract.Fixture {
	return contract.Fixture{
		Format: format{}, Modes: []ecosystems.Origin{ecosystems.Vendored},
		Generate: generate, Install: install, Publish: publish,
		Respell: func(_ *rapid.T, pkg ecosystems.Package) ecosystems.Package {
			pkg.Name = strings.TrimPrefix(pkg.Name, "@")
			return pkg
		},
	}
}

func publish(p *contract.Patch) { p.Artifact.Name = idOf(p.Package) }

// configs are ways in which people write a deno.json.
var configs = []string{
	"{\n  \"imports\": {}\n}\n",
	"{\n}\n",
	"{\n\t\"links\": [],\n\t\"exclude\": [\n\t]\n}\n",
	"{\n  \"links\": [\"../mine\"],\n  \"exclude\": [\"dist\", \"./.socket/\"]\n}\n",
	"{\n  \"patch\": [\n    \"../mine\"\n  ],\n  \"exclude\": [\".socket\"]\n}\n",
	"// Top.\n{\n  /* \"links\": [] */\n  \"tasks\": {}, // Why.\n}\n// End.\n",
	"{\n    \"links\": [\n        // Mine.\n        \"../mine\", // Too.\n    ],\n" +
		"    \"exclude\": [ /* None. */ ]\n}\n",
}

func generate(t *rapid.T) contract.Project {
	names := []string{"@x/pad", "@x/left-pad", "@y/pad"}
	packages := contract.Packages(t, purlType, names, []string{"1.3.0", "1.3.0-RC.1", "1.3.10"})
	var entries []string
	for _, pkg := range packages {
		entries = append(entries, fmt.Sprintf("    %q: {\n      \"integrity\": \"0f\"\n    }", idOf(pkg)))
	}
	workspace := rapid.SampledFrom([]string{
		"",
		",\n  \"workspace\": {\n    \"dependencies\": [\n      \"jsr:@x/pad@1\"\n    ]\n  }",
		",\n  \"workspace\": {\n    \"links\": {\n      \"jsr:@x/mine@1.0.0\": {}\n    }\n  }",
	}).Draw(t, "workspace")
	text := "{\n  \"version\": \"5\",\n  \"jsr\": {\n" + strings.Join(entries, ",\n") + "\n  }" + workspace + "\n}\n"
	name := rapid.SampledFrom(configNames).Draw(t, "name")
	files := contract.Files{"deno.lock": text, name: rapid.SampledFrom(configs).Draw(t, "config")}
	return contract.Project{Files: files, Packages: packages}
}

// install is `deno run --frozen`. A plain run follows the config, whatever the lock says.
func install(files contract.Files, pkg ecosystems.Package) ([]contract.Fetch, error) {
	var settings struct{ Links, Patch []string }
	var locked struct {
		Workspace struct{ Links map[string]any }
	}
	text, err := hujson.Standardize([]byte(files["deno.json"] + files["deno.jsonc"]))
	err = errors.Join(err, json.Unmarshal(text, &settings), json.Unmarshal([]byte(files["deno.lock"]), &locked))
	if err != nil {
		return nil, err
	}
	if settings.Links == nil {
		settings.Links = settings.Patch
	}
	id := pkg.Name + "@" + pkg.Version
	var fetch contract.Fetch
	if i := slices.IndexFunc(settings.Links, func(dir string) bool { return strings.HasSuffix(dir, id) }); i >= 0 {
		fetch.Location = path.Clean(settings.Links[i])
	}
	if _, listed := locked.Workspace.Links["jsr:"+id]; listed != (fetch.Location != "") {
		err = errors.New("the lockfile is out of date")
	}
	return []contract.Fetch{fetch}, err
}

const plainLock = "{\n  \"version\": \"5\",\n  \"jsr\": {\n    \"@x/a@1.0.0\": {},\n    \"@x/b@1.0.0\": {}\n  }\n}\n"

func pinOf(name string) *ecosystems.Pin {
	return contract.NewPatch(ecosystems.NewPackage(purlType, name, "1.0.0"), 1, publish).Pin(ecosystems.Vendored)
}

// People comment on a link, and formatters move it.
func TestLinkIsFoundWhereverItWent(t *testing.T) {
	for layout, want := range map[string]string{
		"{\"links\": [%q,], \"a\": 1}":                       "{\"a\": 1}",
		"{\"links\": [\n  // Audit.\n  %q\n]}":               "{\"links\": [\n  // Audit.\n  \n]}",
		"{\"links\": [\n  %q, // Audit.\n  \"../mine\"\n]}":  "{\"links\": [\n   // Audit.\n  \"../mine\"\n]}",
		"{\"links\": [\n  \"../mine\", // Mine.\n  %q,\n]}":  "{\"links\": [\n  \"../mine\" // Mine.\n  ,\n]}",
		"{\"links\": [%[1]q, \"../mine\", %[1]q], \"a\": 1}": "{\"links\": [\"../mine\"], \"a\": 1}",
	} {
		pin := pinOf("@x/a")
		files := contract.Files{"deno.json": fmt.Sprintf(layout, pin.Location), "deno.lock": plainLock}
		desk := contract.NewDesk(t, format{}, files)
		desk.Unpin(pin)
		if got := desk.Files["deno.json"]; got != want {
			t.Errorf("%q became %q", layout, got)
		}
	}
}

func TestRefusalsWriteNothing(t *testing.T) {
	for want, files := range map[string]contract.Files{
		"there is no deno.json": {"deno.lock": plainLock},
		"has version 6":         {"deno.json": "{}", "deno.lock": strings.Replace(plainLock, "5", "6", 1)},
		"not of the form []":    {"deno.json": `{"links": "a"}`, "deno.lock": plainLock},
		"is empty":              {"deno.json": "", "deno.lock": plainLock},
		"your own source": {
			"deno.json": `{"workspace": ["./p/*"]}`, "deno.lock": plainLock,
			"p/a/deno.json": `{"name": "@x/a", "version": "1.0.0"}`,
		},
	} {
		desk := contract.NewDesk(t, format{}, files)
		pin := pinOf("@x/a")
		desk.Pin(pin)
		if pin.Err == nil || !strings.Contains(pin.Err.Error(), want) || files.Diff(desk.Files) != "" {
			t.Errorf("wanted %q, and got %v\n%s", want, pin.Err, files.Diff(desk.Files))
		}
	}
}
