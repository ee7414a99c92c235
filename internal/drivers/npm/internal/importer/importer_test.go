package importer

import (
	"reflect"
	"testing"
)

func TestPatchPackageNames(t *testing.T) {
	const x, scoped = "node_modules/x", "node_modules/@s/x"
	for file, want := range map[string]struct {
		dir, version string
		number       int
	}{
		"x+2.1.3.patch":                    {x, "2.1.3", 0},
		"x:2.1.3.patch":                    {x, "2.1.3", 0},
		"x+2.patch":                        {x, "2", 0},
		"x+1.0.0+build.patch":              {x, "1.0.0", 0},
		"@s+x+1.0.0-rc.1.dev.patch":        {scoped, "1.0.0-rc.1", 0},
		"@s/x+1.0.0.patch":                 {scoped, "1.0.0", 0},
		"@s/x:1.0.0.patch":                 {scoped, "1.0.0", 0},
		"@s+3d+1.0.0.patch":                {"node_modules/@s/3d", "1.0.0", 0},
		"x+1.0.0++@s/x+2.0.0.patch":        {x + "/" + scoped, "2.0.0", 0},
		"@s+x++x++@s+x+1.0.0+010.patch":    {scoped + "/" + x + "/" + scoped, "1.0.0", 10},
		"sub/x+1.0.0+002+fix-it.dev.patch": {x, "1.0.0", 2},
		"x@1.0.0.patch":                    {},
	} {
		got, ok := parsePatchName(file)
		if ok != (want.dir != "") || got.dir != want.dir || got.pkg.Version != want.version ||
			got.number != want.number {
			t.Errorf("%s: got %+v", file, got)
		}
	}
}

func TestYarnRanges(t *testing.T) {
	for text, files := range map[string][]string{
		"patch:@s/x@npm%3A1.0.0#~/.yarn/a.patch::version=1.0.0&hash=1":        {".yarn/a.patch"},
		"patch:@s/x@npm%3A1.0.0#./a.patch&b.patch::locator=m%40workspace%3Am": {"m/a.patch", "m/b.patch"},
		"patch:@s/x@npm%3A1.0.0#optional!builtin<compat/x>":                   nil,
		"patch:@s/x@patch%3A@s/x@npm%253A1.0.0%23~/a.patch#~/b.patch":         {"a.patch", "b.patch"},
	} {
		want := patchRange{name: "@s/x", source: "npm:1.0.0", files: files}
		if got, _ := parsePatchRange(text); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", text, got)
		}
	}
}

func TestTheCallLeavesItsScript(t *testing.T) {
	for script, want := range map[string]string{
		"patch-package": `"a":"b"`,
		"npx -y patch-package --error-on-fail && tsc": `"a":"b","prepare":"tsc"`,
		"echo patch-package":                          `"a":"b","prepare":"echo patch-package"`,
	} {
		if got := withoutPatchPackage(`{"scripts":{"a":"b","prepare":"` + script +
			`"}}`); got != `{"scripts":{`+want+"}}" {
			t.Errorf("%s: got %s", script, got)
		}
	}
}
