package hooks

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/socketpatch/socket-patch/internal/text/splice"
)

type tree map[string]string

func (files tree) fs() fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return fsys
}

func (files tree) plan(goal Goal, exclude ...string) *Plan {
	return Make(files.fs(), Request{Goal: goal, Selected: func(string) bool { return true }, Exclude: exclude})
}

func edit(t *testing.T, name, text string, goal Goal) string {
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
		{requirements, "six==1.16.0  # old\n", "# old\n" + pythonHook + "\n"},
		{requirements, "", pythonHook},
		{requirements, "# socket-patch[hook]\nsocket-patch-hooks\n", "\n" + pythonHook},
		{pyproject, "[project]\nname = \"a\"\n\n[tool.x]\n", "dependencies = [" + madeList + "]"},
		{pyproject, "[project]\ndependencies = []\n", `"` + pythonHook + `"`},
		{pyproject, "[project]\ndependencies = [\n    \"six\",  # old\n]\n", "\n    \"" + pythonHook + "\",\n"},
		{pyproject, "[tool.poetry]\nname = \"a\"\n", `extras = ["hook"]`},
		{pyproject, "[project]\ndynamic = [\"dependencies\"]\n\n[tool.poetry.dependencies]\npython = \"^3.9\"\n", Package + ` = { version = "*"`},
	} {
		if got := edit(t, c.name, c.text, Add); !strings.Contains(got, c.want) {
			t.Errorf("%q became %q, which lacks %q", c.text, got, c.want)
		}
		ecosystem := map[bool]string{true: "npm", false: "pypi"}[c.name == packageJSON]
		for _, text := range []string{c.text, strings.ReplaceAll(c.text, "\n", "\r\n"), splice.BOM + c.text, strings.TrimSuffix(c.text, "\n")} {
			hooked := edit(t, c.name, text, Add)
			if Installed(tree{c.name: text}.fs(), ecosystem) || !Installed(tree{c.name: hooked}.fs(), ecosystem) {
				t.Errorf("Installed cannot tell %q from %q", text, hooked)
			}
			if strings.Contains(text, "\r") && strings.Count(hooked, "\n") != strings.Count(hooked, "\r\n") {
				t.Errorf("%q mixes line ends", hooked)
			}
			if again := edit(t, c.name, hooked, Replace); again != hooked {
				t.Errorf("a second run made %q of %q", again, hooked)
			}
			if back := edit(t, c.name, hooked, Remove); back != text {
				t.Errorf("%q came back as %q, through %q", text, back, hooked)
			}
		}
	}
}

func TestTheReferenceClientsHooks(t *testing.T) {
	scripts := func(call string) string {
		hook := call + " --silent --ecosystems npm"
		return `{"scripts": {"postinstall": "` + hook + ` && x", "dependencies": "` + hook + `"}}`
	}
	poetry := "[tool.poetry.dependencies]\npython = \"3\"\n"
	for _, c := range []struct{ name, theirs, ours, none string }{
		{packageJSON, scripts("npx @socketsecurity/socket-patch apply"), scripts(apply), `{"scripts": {"postinstall": "x"}}`},
		{packageJSON, scripts("pnpm dlx @socketsecurity/socket-patch@4.0.0 apply"), scripts(apply), `{"scripts": {"postinstall": "x"}}`},
		{packageJSON, scripts("socket patch apply"), scripts(apply), `{"scripts": {"postinstall": "x"}}`},
		{requirements, "Socket_Patch[a, hook]>=4\nsix\n", "six\n" + pythonHook + "\n", "six\n"},
		{requirements, "socket-patch-hook==4 \\\n    ; python_version > '3'\nsix\n", "six\n" + pythonHook + "\n", "six\n"},
		{pyproject, "[project]\ndependencies = [\"socket-patch[hook]\"]\n", "[project]\ndependencies = [\"" + pythonHook + "\"]\n", "[project]\ndependencies = []\n"},
		{pyproject, poetry + "socket-patch = { version = \"*\", extras = [\"hook\"] }\n", poetry + Package + " = { version = \"*\", extras = [\"hook\"] }\n", poetry},
	} {
		for goal, want := range map[Goal]string{Add: c.theirs, Replace: c.ours, Remove: c.none} {
			if got := edit(t, c.name, c.theirs, goal); got != want {
				t.Errorf("goal %d made %q of %q, want %q", goal, got, c.theirs, want)
			}
		}
		files := tree{c.name: c.theirs}
		if w := files.plan(Add).Warnings; len(w) != 1 || w[0].Code != "hook_runs_reference_client" {
			t.Errorf("%q gives the warnings %v", c.theirs, w)
		}
		if !Installed(files.fs(), "npm") && !Installed(files.fs(), "pypi") {
			t.Errorf("%q is not taken for a hook", c.theirs)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		name, text string
		goal       Goal
		want       string
	}{
		{packageJSON, `{"scripts": []}`, Add, "not an object"},
		{packageJSON, `{"scripts": {"postinstall": 1}}`, Add, "not a string"},
		{packageJSON, `{"scripts": {"postinstall": "socket-patch apply; x"}}`, Remove, "by hand"},
		{requirements, "six==1 --hash=sha256:00\n", Add, "hashes"},
		{requirements, "\xff\xfes\x00", Add, "UTF-8"},
		{pyproject, "[project]\ndynamic = [\"dependencies\"]\n", Add, "does not list"},
		{pyproject, "[tool.x]\n", Add, "does not list"},
		{pyproject, "[project", Add, pyproject},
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
		for _, f := range slices.DeleteFunc(c.files.plan(Add, c.exclude...).Files, func(f File) bool { return !f.Changes() }) {
			got = append(got, f.Path)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
