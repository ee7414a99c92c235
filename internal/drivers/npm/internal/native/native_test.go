package native

import (
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

func patchOf(name, digit string) *driver.NativePatch {
	uuid := "00000000-0000-4000-8000-00000000000" + digit
	return &driver.NativePatch{
		Package: lockkit.Package(name, "1.0.0"), UUID: uuid, Diff: ".socket/native/a." + uuid + diffSuffix,
	}
}

func TestSettingsComeBackByteForByte(t *testing.T) {
	for _, c := range []struct {
		table table
		text  string
	}{
		{patchedTable, "{\n\t\"name\": \"app\"\n}\n"},
		{patchedTable, `{"patchedDependencies":{ },"name":"app"}`},
		{patchedTable, "{\n  \"patchedDependencies\": {\n    \"own@1\": \"own.diff\"\n  }\n}\n"},
		{pnpmTable, "{\n  \"name\": \"app\"\n}\n"},
		{pnpmTable, "{\n  \"pnpm\": {}\n}\n"},
		{resolutionsTable, "{\n  \"resolutions\": {\n    \"a@1.0.0\": \"~1.0.0\"\n  }\n}\n"},
		{workspaceTable, "packages:\n  - web # mine\n\n"},
		{workspaceTable, "patchedDependencies: {} # none\npackages: [web]\n"},
		{workspaceTable, "patchedDependencies:\npackages: [web]\n"},
		{workspaceTable, "patchedDependencies:\n    own@1: own.diff\n# last\n"},
	} {
		crlf := strings.ReplaceAll(c.text, "\n", "\r\n")
		for _, text := range []string{c.text, crlf, splice.BOM + c.text, strings.TrimSuffix(c.text, "\n")} {
			files := tables{manifest: text, edits: new([]ecosystems.Edit)}
			if c.table == workspaceTable {
				files = tables{workspace: text, hasWorkspace: true, edits: files.edits}
			}
			patches := []*driver.NativePatch{patchOf("a", "1"), patchOf("@s/b", "2")}
			for _, p := range patches {
				s := setting{table: c.table, key: p.Package.Name + "@1.0.0", value: p.Diff}
				if err := files.put(s); err != nil || files.compare(p, []setting{s}) != nil {
					t.Fatalf("%q: %v, and then %+v", text, err, files)
				}
			}
			for _, p := range patches {
				if err := files.takeBack(p); err != nil {
					t.Fatal(err)
				}
			}
			if got := files.manifest + files.workspace; got != text || len(*files.edits) > 0 {
				t.Errorf("%q came back as %q, with the edits %v", text, got, *files.edits)
			}
		}
	}
}

func TestWhatADiffCannotSay(t *testing.T) {
	file := func(text string) ecosystems.Tree { return ecosystems.Tree{manifestName: {Data: []byte(text)}} }
	for _, c := range []struct {
		lock, want    string
		before, after ecosystems.Tree
	}{
		{lock: npmLock, before: file("a\r\n"), after: file("b\r\n")},
		{lock: yarnLock, before: file("a\r\nb\r\n"), after: file("a\r\n")},
		{lock: yarnLock, before: file("a\r\n"), after: file("b\r\n"), want: "carriage returns"},
		{lock: yarnLock, before: file(""), after: file("b\n"), want: "fills an empty file"},
		{lock: npmLock, before: file("a\n"), after: file("\xff\n"), want: "not UTF-8"},
		{lock: npmLock, before: ecosystems.Tree{}, after: file(""), want: "an empty file"},
		{lock: npmLock, before: file("{}"), after: file(`{"dependencies": {"b": "1"}}`), want: "dependencies"},
	} {
		p := patchOf("a", "1")
		p.Entries = []ecosystems.Entry{{File: c.lock}}
		_, _, err := Patcher{}.Render(*p, c.before, c.after)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v to %v under %s: got %v, want %q", c.before, c.after, c.lock, err, c.want)
		}
	}
}
