package verdict_test

import (
	"encoding/json"
	"io/fs"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/state/ledger"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
	"github.com/socketpatch/socket-patch/internal/verdict"
	"github.com/socketpatch/socket-patch/txn"
)

const (
	uuid      = "11111111-1111-4111-8111-111111111111"
	otherUUID = "22222222-2222-4222-8222-222222222222"
	artifact  = ".socket/vendor/toy/" + uuid + "/pad.toy"
)

func pad(version string) ecosystems.Package { return ecosystems.NewPackage("toy", "pad", version) }

func problem(text string) *diag.Error { return diag.New("", "%s", text).Fix("mend it") }

// A project has one patch, for pad 1.0, in a made-up ecosystem whose driver answers from these fields.
type project struct {
	ecosystems.Ecosystem
	ecosystems.Format
	driver.Hooks

	mode       driver.Mode
	record     patch.Record
	files      testkit.Files
	lock       *ecosystems.Lock
	installs   driver.Installs
	doubts     []driver.Doubt
	examineErr error
	brokenHook *diag.Error
}

// newProject returns one in which the patch is in effect.
func newProject(mode driver.Mode) *project {
	change := patch.Change{Before: patch.Hash([]byte("flawed")), After: patch.Hash([]byte("patched"))}
	p := &project{
		mode:   mode,
		record: patch.Record{UUID: uuid, Tier: "free", Files: map[string]patch.Change{"a": change, "b": change}},
		files:  testkit.Files{},
		lock:   &ecosystems.Lock{Files: []string{"toy.lock"}},
	}
	e := p.locks(pad("1.0"), mode.Origin())
	if mode == driver.Vendored {
		p.files[artifact] = "patched"
		e.Location = artifact
		e.Integrity = patch.SRI([]byte("patched"))
	}
	p.holds(pad("1.0"), "first", "patched")
	p.holds(ecosystems.NewPackage("toy", "other", "1.0"), "other", "flawed")
	return p
}

func (p *project) locks(pkg ecosystems.Package, origin ecosystems.Origin) *ecosystems.Entry {
	e := ecosystems.Entry{Package: pkg, File: "toy.lock", Key: pkg.Name, Origin: origin}
	if survey.IsPin(e) {
		e.UUID = uuid
	}
	p.lock.Entries = append(p.lock.Entries, e)
	return &p.lock.Entries[len(p.lock.Entries)-1]
}

func (p *project) holds(pkg ecosystems.Package, dir, text string) *ecosystems.Copy {
	p.files[dir+"/a"] = text
	p.files[dir+"/b"] = text
	p.installs.Copies = append(p.installs.Copies, ecosystems.Copy{Package: pkg, Dir: dir, Owner: ecosystems.Private})
	return &p.installs.Copies[len(p.installs.Copies)-1]
}

func (p *project) uninstall() { p.installs.Copies = p.installs.Copies[1:] }

// upgrade locks pad 1.1 in place of 1.0, and installs it unless text is empty.
func (p *project) upgrade(text string) {
	p.lock.Entries = nil
	p.locks(pad("1.1"), ecosystems.Registry)
	p.uninstall()
	if text != "" {
		p.holds(pad("1.1"), "first", text)
	}
}

func (p *project) doubt(kind driver.DoubtKind) {
	p.doubts = append(p.doubts, driver.Doubt{Package: pad("1.0"), Kind: kind, Problem: problem("doubted")})
}

func (p *project) Type() string                                 { return "toy" }
func (p *project) Formats() []ecosystems.Format                 { return []ecosystems.Format{p} }
func (p *project) Read(ecosystems.FS) (*ecosystems.Lock, error) { return p.lock, nil }

func (p *project) Check(ecosystems.Project) (bool, *diag.Error) { return true, p.brokenHook }

// Unpack takes an archive's first word for the text of both files.
func (p *project) Unpack(_ ecosystems.Package, archive []byte) (ecosystems.Tree, error) {
	text, _, _ := strings.Cut(string(archive), " ")
	if text == "" {
		return nil, fs.ErrInvalid
	}
	return ecosystems.Tree{"a": {Data: []byte(text)}, "b": {Data: []byte(text)}}, nil
}

func (p *project) driver() *driver.Driver {
	return &driver.Driver{
		Ecosystem: p,
		Hooks:     p,
		Canonical: func(pkg ecosystems.Package) ecosystems.Package {
			pkg.Version = strings.TrimPrefix(pkg.Version, "v")
			return pkg
		},
		Survey:  func(ecosystems.Project) (driver.Installs, error) { return p.installs, nil },
		Examine: func(ecosystems.Project, []driver.Claim) ([]driver.Doubt, error) { return p.doubts, p.examineErr },
	}
}

// stored returns the files in which socket-patch would have recorded the patch.
func (p *project) stored(t *testing.T) testkit.Files {
	write := func(member string, value any) string {
		text, err := json.Marshal(map[string]any{"version": 1, member: map[string]any{pad("1.0").String(): value}})
		must(t, err)
		return string(text)
	}
	if p.mode == driver.Hosted {
		return testkit.Files{ledger.HostedPath: write("records", p.record)}
	}
	files := testkit.Files{".socket/manifest.json": write("patches", p.record)}
	if p.mode == driver.Vendored {
		fingerprint := ledger.Fingerprint(artifact, ecosystems.Artifact{Archive: []byte("patched")})
		entry := &ledger.Entry{Ecosystem: "toy", BasePURL: pad("1.0").String(), UUID: uuid, Artifact: fingerprint}
		files[ledger.VendoredPath] = write("entries", entry)
	}
	return files
}

func (p *project) judge(t *testing.T) verdict.Verdict {
	dir := testkit.NewProject(t, nil)
	dir.Write(p.stored(t))
	dir.Write(p.files)
	store, err := txn.Open(t.Context(), dir.Dir, txn.Options{ReadOnly: true})
	must(t, err)
	defer store.Close()
	observer := &survey.Project{
		Env:          ecosystems.Project{Disk: store.Disk(), Root: dir.Dir},
		Drivers:      driver.Set{p.driver()},
		ManifestPath: ".socket/manifest.json",
	}
	state, err := observer.Observe(store.Disk(), survey.Everything)
	must(t, err)
	verdicts := verdict.Judge(state, state.Known())
	if len(verdicts) != 1 {
		t.Fatalf("got %d verdicts", len(verdicts))
	}
	return verdicts[0]
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
