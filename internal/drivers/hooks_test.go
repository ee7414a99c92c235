package drivers

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

const (
	packageJSON  = "package.json"
	requirements = "requirements.txt"
	pyproject    = "pyproject.toml"
	apply        = "socket-patch apply"
	npmHook      = apply + " --silent --ecosystems npm --require-manifest"
	hookWheel    = ".socket/hook/socket_patch_go_hook-1+local-py3-none-any.whl"
	hookLine     = "./" + hookWheel
	pythonHook   = driver.HookPackage + "-hook @ file:" + hookWheel
	poetryHook   = driver.HookPackage + `-hook = { path = "` + hookWheel + `" }`
	madeList     = "'" + pythonHook + "'"
)

type linkless struct{ fstest.MapFS }

func (linkless) RealPath(name string) (string, error) { return name, nil }

func named(fsys fstest.MapFS, ecosystem string) bool {
	p := ecosystems.Project{Disk: linkless{fsys}, Getenv: func(string) string { return "" }}
	named, _ := All().Of(ecosystem).Hooks.Check(p)
	return named
}

type tree map[string]string

func (files tree) fs() fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return fsys
}

func (files tree) plan(goal driver.HookGoal, exclude ...string) (all driver.HookPlan) {
	for _, ecosystem := range []string{"npm", "pypi"} {
		plan := All().Of(ecosystem).Hooks.Plan(files.fs(), driver.HookRequest{Goal: goal, Exclude: exclude})
		all.Files = append(all.Files, plan.Files...)
		all.Warnings = append(all.Warnings, plan.Warnings...)
	}
	return all
}

func edit(t *testing.T, name, text string, goal driver.HookGoal) string {
	t.Helper()
	f := tree{name: text}.plan(goal).Files[0]
	if f.Err != nil {
		t.Fatalf("%q: %v", text, f.Err)
	}
	return f.New
}

func TestAddThenRemoveGivesBackEveryByte(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{packageJSON, "{}\n", `"postinstall"`},
		{packageJSON, `{"name":"a"}` + "\n", `"dependencies":"` + npmHook},
		{packageJSON, "{\n  \"name\": \"a\"\n}\n", "\n    \"postinstall\": \"" + npmHook + "\",\n"},
		{packageJSON, "{\n\t\"scripts\": {},\n\t\"name\": \"a\"\n}\n", "\n\t\t\"postinstall\""},
		{packageJSON, "{\n  \"scripts\": {\n    \"postinstall\": \"a \\u0026\\u0026 b && c || d\"\n  }\n}\n", npmHook + ` && a \u0026\u0026 b && c || d`},
		{packageJSON, "{\n  \"scripts\": {\n    \"postinstall\": \"\"\n  }\n}\n", npmHook + ` "`},
		{packageJSON, "{\n  \"scripts\": {\n    \"dependencies\": \"a\"\n  }\n}\n", npmHook + " && a"},
		{requirements, "six==1.16.0  # old\n", "# old\n" + hookLine + "\n"},
		{requirements, "", hookLine},
		{requirements, "# socket-patch[hook]\nsocket-patch-hooks\n", "\n" + hookLine},
		{requirements, "six==1 --hash=sha256:00\n", hookLine + " --hash=sha256:"},
		{pyproject, "[project]\ndependencies = []\n\n[tool.uv]\npackage = false\n", "-hook==1+local"},
		{pyproject, "[project]\ndependencies = []\n\n[tool.uv.sources]\n", hookWheel},
		{pyproject, "[project]\ndependencies = []\n\n[tool.pdm]\n", "${PROJECT_ROOT}/" + hookWheel},
		{pyproject, "[project]\nname = \"a\"\n\n[tool.x]\n", "dependencies = [" + madeList + "]"},
		{pyproject, "[project]\ndependencies = []\n", `"` + pythonHook + `"`},
		{pyproject, "[project]\ndependencies = [\n    \"six\",  # old\n]\n", "\n    \"" + pythonHook + "\",\n"},
		{pyproject, "[tool.poetry]\nname = \"a\"\n", poetryHook},
		{pyproject, "[project]\ndynamic = [\"dependencies\"]\n\n[tool.poetry.dependencies]\npython = \"^3.9\"\n", poetryHook},
	} {
		if got := edit(t, c.name, c.text, driver.AddHook); !strings.Contains(got, c.want) {
			t.Errorf("%q became %q, which lacks %q", c.text, got, c.want)
		}
		ecosystem := map[bool]string{true: "npm", false: "pypi"}[c.name == packageJSON]
		for _, text := range []string{c.text, strings.ReplaceAll(c.text, "\n", "\r\n"), splice.BOM + c.text, strings.TrimSuffix(c.text, "\n")} {
			hooked := edit(t, c.name, text, driver.AddHook)
			if named(tree{c.name: text}.fs(), ecosystem) || !named(tree{c.name: hooked}.fs(), ecosystem) {
				t.Errorf("Installed cannot tell %q from %q", text, hooked)
			}
			if strings.Contains(text, "\r") && strings.Count(hooked, "\n") != strings.Count(hooked, "\r\n") {
				t.Errorf("%q mixes line ends", hooked)
			}
			if again := edit(t, c.name, hooked, driver.ReplaceHook); again != hooked {
				t.Errorf("a second run made %q of %q", again, hooked)
			}
			if back := edit(t, c.name, hooked, driver.RemoveHook); back != text {
				t.Errorf("%q came back as %q, through %q", text, back, hooked)
			}
		}
	}
}

func TestTheReferenceClientsHooks(t *testing.T) {
	scripts := func(call string) string {
		hook := map[bool]string{true: npmHook, false: call + " --silent --ecosystems npm"}[call == apply]
		return `{"scripts": {"postinstall": "` + hook + ` && x", "dependencies": "` + hook + `"}}`
	}
	poetry := "[tool.poetry.dependencies]\npython = \"3\"\n"
	for _, c := range []struct{ name, theirs, ours, none string }{
		{packageJSON, scripts("npx @socketsecurity/socket-patch apply"), scripts(apply), `{"scripts": {"postinstall": "x"}}`},
		{packageJSON, scripts("pnpm dlx @socketsecurity/socket-patch@4.0.0 apply"), scripts(apply), `{"scripts": {"postinstall": "x"}}`},
		{packageJSON, scripts("socket patch apply"), scripts(apply), `{"scripts": {"postinstall": "x"}}`},
		{requirements, "Socket_Patch[a, hook]>=4\nsix\n", "six\n" + hookLine + "\n", "six\n"},
		{requirements, "socket-patch-hook==4 \\\n    ; python_version > '3'\nsix\n", "six\n" + hookLine + "\n", "six\n"},
		{pyproject, "[project]\ndependencies = [\"socket-patch[hook]\"]\n", "[project]\ndependencies = [\"" + pythonHook + "\"]\n", "[project]\ndependencies = []\n"},
		{pyproject, poetry + "socket-patch = { version = \"*\", extras = [\"hook\"] }\n", poetry + poetryHook + "\n", poetry},
	} {
		for goal, want := range map[driver.HookGoal]string{driver.AddHook: c.theirs, driver.ReplaceHook: c.ours, driver.RemoveHook: c.none} {
			if got := edit(t, c.name, c.theirs, goal); got != want {
				t.Errorf("goal %d made %q of %q, want %q", goal, got, c.theirs, want)
			}
		}
		files := tree{c.name: c.theirs}
		if w := files.plan(driver.AddHook).Warnings; len(w) != 1 || w[0].Code != "hook_runs_reference_client" {
			t.Errorf("%q gives the warnings %v", c.theirs, w)
		}
		if !named(files.fs(), "npm") && !named(files.fs(), "pypi") {
			t.Errorf("%q is not taken for a hook", c.theirs)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		name, text string
		goal       driver.HookGoal
		want       string
	}{
		{packageJSON, `{"scripts": []}`, driver.AddHook, "not an object"},
		{packageJSON, `{"scripts": {"postinstall": 1}}`, driver.AddHook, "not a string"},
		{packageJSON, `{"scripts": {"postinstall": "socket-patch apply; x"}}`, driver.RemoveHook, "by hand"},
		{requirements, "\xff\xfes\x00", driver.AddHook, "UTF-8"},
		{pyproject, "[project]\ndynamic = [\"dependencies\"]\n", driver.AddHook, "does not list"},
		{pyproject, "[tool.x]\n", driver.AddHook, "does not list"},
		{pyproject, "[project", driver.AddHook, pyproject},
	} {
		if f := (tree{c.name: c.text}).plan(c.goal).Files[0]; f.Changes() || f.Err == nil || !strings.Contains(f.Err.Error(), c.want) {
			t.Errorf("%q gives %v, want %q", c.text, f.Err, c.want)
		}
	}
}

func TestWhichFilesGetAHook(t *testing.T) {
	workspace := func(more string) tree {
		files := tree{packageJSON: `{"workspaces": {"packages": ["./p/*", "deep/**", "!p/no"]}}`, more: ""}
		for _, dir := range []string{"p/a", "p/ab", "p/no", "deep/x/y", "deep/node_modules/z", "other"} {
			files[dir+"/"+packageJSON] = "{}"
		}
		return files
	}
	for _, c := range []struct {
		files   tree
		exclude []string
		want    string
	}{
		{workspace("package-lock.json"), nil, "package.json deep/x/y/package.json p/a/package.json p/ab/package.json"},
		{workspace("yarn.lock"), []string{"./p/a/", "deep"}, "package.json p/ab/package.json"},
		{workspace("pnpm-lock.yaml"), nil, "package.json"},
		{workspace(".yarnrc.yml"), nil, "package.json"},
		{tree{pyproject: "[project]\n", requirements: ""}, nil, requirements},
		{tree{pyproject: "[project]\n", requirements: "", "uv.lock": ""}, nil, pyproject},
	} {
		var got []string
		for _, f := range slices.DeleteFunc(c.files.plan(driver.AddHook, c.exclude...).Files, func(f driver.HookFile) bool { return !f.Changes() }) {
			got = append(got, f.Path)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
