package yarn

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/lockkit"
	"github.com/socketpatch/socket-patch/internal/testing/contract"
)

var pad = lockkit.Package("pad", "1.3.0")

func block(key, name string) string {
	return fmt.Sprintf("%s:\n  version \"1.3.0\"\n  resolved \"https://registry.example/%s/-/%[2]s-1.3.0.tgz#%040[3]d\"\n  integrity sha512-published\n", key, name, 0)
}

func desk(t *testing.T, blocks ...string) *contract.Desk {
	return contract.NewDesk(t, Format{}, contract.Files{"yarn.lock": header + strings.Join(blocks, "\n")})
}

func codesOf(problems []*ecosystems.Problem) (list string) {
	for _, p := range problems {
		list += p.Code + " "
	}
	return strings.TrimSpace(list)
}

func TestOrigins(t *testing.T) {
	const version = ":\n  version \"1.3.0\"\n"
	for text, want := range map[string]ecosystems.Origin{
		block("pad@^1.3.0", "pad"):                                                        ecosystems.Registry,
		block(`"other@npm:pad@^1"`, "pad"):                                                ecosystems.Registry,
		"pad@^1.3.0" + version:                                                            ecosystems.Registry,
		`"pad@file:lib/pad"` + version:                                                    ecosystems.Local,
		`pad@^1, "pad@file:gone"` + version:                                               ecosystems.Local,
		`mine@./lib/pad` + version:                                                        ecosystems.Local,
		`"mine@link:lib/pad":` + "\n  version \"0.0.0\"\n  uid \"\"\n":                    ecosystems.Local,
		`"pad@file:pad.tgz"` + version + `  resolved "file:pad.tgz#00"`:                   ecosystems.Foreign,
		`pad@me/pad` + version + `  resolved "https://forge.example/me/pad/tar.gz/1.3.0"`: ecosystems.Foreign,
		block(`"pad@https://registry.example/pad/-/pad-1.3.0.tgz"`, "pad"):                ecosystems.Foreign,
	} {
		d := desk(t, text)
		d.Files["lib/pad/package.json"] = `{"name": "pad", "version": "1.3.0"}`
		lock, err := d.Read()
		if err != nil || len(lock.Entries) != 1 || lock.Entries[0].Package != pad || lock.Entries[0].Origin != want {
			t.Fatalf("%s\nreads as %+v, %v", text, lock, err)
		}
		before := d.Files["yarn.lock"]
		d.Pin(contract.NewPatch(pad, 1, nil).Pin(ecosystems.Hosted))
		if changed := d.Files["yarn.lock"] != before; changed != (want == ecosystems.Registry) {
			t.Errorf("%s\nbecame\n%s", text, d.Files["yarn.lock"])
		}
	}
}

func TestOldLocksHaveADigest(t *testing.T) {
	lock, err := desk(t, strings.TrimSuffix(block("pad@1", "pad"), "  integrity sha512-published\n")).Read()
	if err != nil || lock.Entries[0].Integrity != "sha1-AAAAAAAAAAAAAAAAAAAAAAAAAAA=" {
		t.Fatalf("got %+v, %v", lock, err)
	}
}

func TestBerrysLockIsNotOurs(t *testing.T) {
	if lock, err := desk(t, "__metadata:\n  version: 8\n").Read(); lock != nil || err != nil {
		t.Fatalf("got %+v, %v", lock, err)
	}
}

func TestPatchChangesDependencies(t *testing.T) {
	d := desk(t, block("pad@1", "pad")+"  dependencies:\n    old \"1\"\n")
	before := d.Files["yarn.lock"]
	pin := contract.NewPatch(pad, 1, nil).Pin(ecosystems.Vendored)
	pin.Changed = []string{"package.json"}
	pin.Artifact.Files["package.json"] = ecosystems.File{Data: []byte(`{"dependencies": {"b": "^2", "@x/a": "latest", "c": "1"}, "optionalDependencies": {"c": "1"}}`)}
	d.Pin(pin)
	want := "  dependencies:\n    \"@x/a\" latest\n    b \"^2\"\n  optionalDependencies:\n    c \"1\"\n"
	if !strings.HasSuffix(d.Files["yarn.lock"], want) || codesOf(pin.Warnings) != "vendor_dep_manifest_rewritten" {
		t.Fatalf("got %v and\n%s", pin.Warnings, d.Files)
	}
	if d.Unpin(pin); d.Files["yarn.lock"] != before {
		t.Fatalf("the way back gave\n%s", d.Files)
	}
}

func TestMigrationRisk(t *testing.T) {
	for manager, want := range map[string]string{"yarn@1.22.22": "", "yarn@4.9.2": "yarn_classic_berry_migration_risk", "": "yarn_classic_berry_migration_risk"} {
		d := desk(t, block("pad@1", "pad"))
		d.Files["package.json"] = fmt.Sprintf(`{"packageManager": %q}`, manager)
		if d.Pin(contract.NewPatch(pad, 1, nil).Pin(ecosystems.Vendored)); codesOf(d.Warnings) != want {
			t.Errorf("%q: got %v", manager, d.Warnings)
		}
	}
}

// The reference client stacks an edit for each revision.
func TestUnpinThroughRevisionsAndNewPatterns(t *testing.T) {
	d := desk(t, block("pad@^1.3.0", "pad"))
	second := contract.NewPatch(pad, 2, nil).Pin(ecosystems.Hosted)
	d.Pin(contract.NewPatch(pad, 1, nil).Pin(ecosystems.Hosted))
	d.Pin(second)
	d.Files["yarn.lock"] = strings.Replace(d.Files["yarn.lock"], "pad@^1.3.0:", "pad@1.3.0, pad@^1.3.0:", 1)
	if d.Unpin(second); d.Files["yarn.lock"] != header+block("pad@1.3.0, pad@^1.3.0", "pad") || len(d.Ledger.Hosted) > 0 {
		t.Fatalf("got %s and\n%s", d.Ledger.Hosted, d.Files)
	}
}

func TestUnpinWithoutLedger(t *testing.T) {
	private := "\"@x/a@1\":\n  version \"1.0.0\"\n  resolved \"https://private.example/@x/a/-/a-1.0.0.tgz\"\n"
	for sibling, want := range map[string]string{
		block("odd@1", "odd"): "  resolved \"https://registry.example/pad/-/pad-1.3.0.tgz\"\n",
		private:               "",
	} {
		d, pin := desk(t, sibling, block("pad@1", "pad")), contract.NewPatch(pad, 1, nil).Pin(ecosystems.Hosted)
		d.Pin(pin)
		d.LoseLedger()
		if d.Unpin(pin); !strings.HasSuffix(d.Files["yarn.lock"], "pad@1:\n  version \"1.3.0\"\n"+want) || codesOf(pin.Warnings) != ecosystems.OriginalUnknown {
			t.Errorf("got %v and\n%s", pin.Warnings, d.Files)
		}
	}
}

func TestTheServicesTextStaysText(t *testing.T) {
	d, pin := desk(t, block("pad@1", "pad")), contract.NewPatch(pad, 1, nil).Pin(ecosystems.Hosted)
	pin.Digests.SHA512, pin.Location = "sha512-a\nb@1:", pin.Location+"?\"\nc@1:"
	d.Pin(pin)
	if lock, err := d.Read(); err != nil || len(lock.Entries) != 1 || lock.Entries[0].Integrity != pin.Digests.SHA512 || lock.Entries[0].Location != pin.Location {
		t.Fatalf("got %+v, %v", lock, err)
	}
}

// Whatever can be read can be pinned, and given back.
func FuzzPin(f *testing.F) {
	f.Add(header + block(`"a@npm:pad@1", pad@^1`, "pad") + "\n" + block("odd@1", "odd"))
	f.Add("pad@1:\r\n  version 1.3.0")
	f.Fuzz(func(t *testing.T, text string) {
		d, pin := contract.NewDesk(t, Format{}, contract.Files{"yarn.lock": text}), contract.NewPatch(pad, 1, nil).Pin(ecosystems.Hosted)
		if lock, _ := d.Read(); lock == nil {
			return
		}
		d.Pin(pin)
		d.Unpin(pin)
		if _, err := d.Read(); err != nil || !strings.Contains(text, pin.UUID) && strings.Contains(d.Files["yarn.lock"], pin.UUID) {
			t.Fatalf("%v: %q", err, d.Files["yarn.lock"])
		}
	})
}

type memory struct{ fstest.MapFS }

func (memory) RealPath(name string) (string, error) { return name, nil }

func BenchmarkRead(b *testing.B) {
	for _, count := range []int{1324, 13240} {
		text := []byte(header)
		for i := range count {
			name := fmt.Sprint("package-", i)
			text = append(text, block(name+"@^1.3.0", name)+"  dependencies:\n    a \"^1.0.0\"\n    b \"^2.0.0\"\n\n"...)
		}
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				if lock, err := (Format{}).Read(memory{fstest.MapFS{"yarn.lock": {Data: text}}}); err != nil || len(lock.Entries) != count {
					b.Fatal(err)
				}
			}
		})
	}
}
