package native

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/testing/cputime"
	"github.com/socketpatch/socket-patch/txn"
)

// A lockModel is a lock before and after the install that takes in the patches.
// Text between « and » is repeated for each package, with its NAME and its DIFF.
type lockModel struct{ file, manager, plain, installed, keys string }

func lockModels() []lockModel {
	const (
		pnpmHead = "lockfileVersion: '9.0'\n"
		bunHead  = "{\n  \"lockfileVersion\": 1,\n"
		bunTail  = "  \"packages\": {\n«    \"NAME\": [\"NAME@1.0.0\", \"\", {}, \"\"],\n»  }\n}\n"
		npmEntry = "«,\n\"node_modules/NAME\": {\"version\": \"1.0.0\"%s}»}}"
		yarnHead = "__metadata:\n  version: 8\n\n\"app@workspace:.\":\n  version: 0.0.0\n" +
			"  resolution: \"app@workspace:.\"\n  dependencies:\n«    NAME: \"npm:^1\"\n»"
		yarnPlain   = "\n\"NAME@npm:%s\":\n  version: 1.0.0\n  resolution: \"NAME@npm:1.0.0\"\n"
		yarnPatched = "NAME@patch:NAME@npm%3A1.0.0#~/DIFF"
	)
	return []lockModel{{
		file: pnpmLock, manager: "pnpm@11.0.0", keys: "NAME@1.0.0",
		plain: pnpmHead + "\nsnapshots:\n«\n  NAME@1.0.0: {}\n»",
		installed: pnpmHead + "\npatchedDependencies:\n«  NAME@1.0.0: HASH\n»" +
			"\nsnapshots:\n«\n  NAME@1.0.0(patch_hash=HASH): {}\n»",
	}, {
		file: bunLock, manager: "bun@1.3.0", keys: "NAME", plain: bunHead + bunTail,
		installed: bunHead + "  \"patchedDependencies\": {\n«    \"NAME@1.0.0\": \"DIFF\",\n»  },\n" + bunTail,
	}, {
		file: npmLock, manager: "npm@12.0.0", keys: "node_modules/NAME",
		plain: `{"lockfileVersion": 3, "packages": {"": {}` + fmt.Sprintf(npmEntry, ""),
		installed: `{"lockfileVersion": 4, "packages": {"": {}` +
			fmt.Sprintf(npmEntry, `, "patched": {"path": "DIFF", "integrity": "SRI"}`),
	}, {
		file: yarnLock, manager: "yarn@4.0.0", keys: `"NAME@npm:^1" "NAME@npm:1.0.0" "` + yarnPatched + `"`,
		plain: yarnHead + "«" + fmt.Sprintf(yarnPlain, "^1") + "»",
		installed: yarnHead + "«" + fmt.Sprintf(yarnPlain, "1.0.0") +
			"\n\"" + yarnPatched + "\":\n  version: 1.0.0\n  resolution: \"" + yarnPatched + "\"\n»",
	}}
}

func spell(template string, p *driver.NativePatch) string {
	diff := []byte(p.UUID)
	words := []string{"NAME", p.Package.Name, "DIFF", p.Diff, "HASH", patch.SHA256(diff), "SRI", patch.SRI(diff)}
	return strings.NewReplacer(words...).Replace(template)
}

func repeat(template string, patches []*driver.NativePatch) string {
	var out strings.Builder
	for i, part := range strings.Split(strings.ReplaceAll(template, "»", "«"), "«") {
		if i%2 == 0 {
			out.WriteString(part)
			continue
		}
		for _, p := range patches {
			out.WriteString(spell(part, p))
		}
	}
	return out.String()
}

func (m lockModel) patches(n int) (patches []*driver.NativePatch) {
	for i := range n {
		p := &driver.NativePatch{Package: lockkit.Package(fmt.Sprintf("p%04d", i), "1.0.0")}
		p.UUID = fmt.Sprintf("%08d-0000-4000-8000-000000000000", i)
		p.Diff = ".socket/native/" + p.Package.Name + "." + p.UUID + diffSuffix
		for key := range strings.FieldsSeq(spell(m.keys, p)) {
			p.Entries = append(p.Entries, ecosystems.Entry{Package: p.Package, File: m.file, Key: key})
		}
		patches = append(patches, p)
	}
	return patches
}

// thereAndBack wires n patches, installs, inspects and unwires them, and returns how long each call took.
func (m lockModel) thereAndBack(t testing.TB, n int) map[string]time.Duration {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	took := map[string]time.Duration{}
	timed := func(name string, call func() error) {
		start := cputime.Used()
		check(call())
		took[name] = cputime.Used() - start
	}
	patches := m.patches(n)
	manifest := `{"packageManager": "` + m.manager + `"}`
	before := map[string]string{manifestName: manifest, m.file: repeat(m.plain, patches)}
	store, err := txn.Open(t.Context(), t.TempDir(), txn.Options{ReadOnly: true})
	check(err)
	check(store.Plan(func(tx *txn.Tx) error {
		files := maps.Clone(before)
		for _, p := range patches {
			files[p.Diff] = p.UUID
		}
		for name, text := range files {
			check(tx.WriteFile(name, []byte(text)))
		}
		var edits []ecosystems.Edit
		d := &ecosystems.Draft{Tx: tx, Project: ecosystems.Project{Disk: tx}}
		timed("wire", func() error { return Patcher{}.Wire(d, &edits, patches) })
		check(tx.WriteFile(m.file, []byte(repeat(m.installed, patches))))
		timed("inspect", func() error { return Patcher{}.Inspect(d.Project, edits, patches) })
		for _, p := range patches {
			if p.Refusal != nil || p.Unwired != nil || p.Pending != nil {
				t.Fatalf("%+v", p)
			}
		}
		// Some go first, so that the rest have to outlast them.
		timed("unwire", func() error { return Patcher{}.Unwire(d, &edits, patches[2:]) })
		check(Patcher{}.Unwire(d, &edits, patches[:2]))
		for name, want := range before {
			if got, err := tx.ReadFile(name); string(got) != want || len(edits) > 0 {
				t.Fatalf("%s came back as %.1000s (%v), and the ledger has %d edits", name, got, err, len(edits))
			}
		}
		return nil
	}))
	check(store.Close())
	return took
}

func TestManyPatchesComeBack(t *testing.T) {
	for _, m := range lockModels() {
		t.Run(m.file, func(t *testing.T) { m.thereAndBack(t, 5) })
	}
}

// BenchmarkPins reports, as contract.Growth does, the time for 1,000 patches over that for 250.
func BenchmarkPins(b *testing.B) {
	for _, m := range lockModels() {
		b.Run(m.file, func(b *testing.B) {
			few, many := map[string]time.Duration{}, map[string]time.Duration{}
			keepLeast := func(least, took map[string]time.Duration) {
				for name, d := range took {
					least[name] = min(d, cmp.Or(least[name], d))
				}
			}
			for b.Loop() {
				keepLeast(few, m.thereAndBack(b, 250))
				keepLeast(many, m.thereAndBack(b, 1000))
			}
			b.ReportMetric(0, "ns/op")
			for name, took := range many {
				b.ReportMetric(took.Seconds()*1000, name+"-ms")
				b.ReportMetric(took.Seconds()/few[name].Seconds(), name+"-growth")
			}
		})
	}
}
