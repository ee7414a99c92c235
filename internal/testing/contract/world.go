package contract

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"pgregory.net/rapid"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/internal/testing/simdisk"
	"github.com/socketpatch/socket-patch/txn"
)

const (
	root         = "/app"
	stateDir     = ".socket/txn"
	lockFile     = ".socket/apply.lock"
	manifestFile = ".socket/manifest.json"
)

// A world is a project on a simulated disk.
type world struct {
	*trial
	disk *simdisk.Disk
	// start is what the user's files should be once every patch is removed.
	start Files
	// commits are earlier states that the user may check out.
	commits []Files
	// verdicts saves asking the model again about the same files.
	verdicts map[string]map[ecosystems.Package]verdict
}

func (t *trial) world() *world {
	w := &world{trial: t, disk: simdisk.New(), start: t.drawForm().ofAll(t.Files), verdicts: map[string]map[ecosystems.Package]verdict{}}
	w.replace(w.start, isOwn)
	w.reinstall()
	return w
}

// checkTransitions makes the switches in which a patched package is most at
// risk, so that even a short run has crashed each of them.
func checkTransitions(t *trial) {
	w, packages := t.world(), t.Packages[:min(2, len(t.Packages))]
	first, last := t.Modes[0], t.Modes[len(t.Modes)-1]
	var ch change
	for _, to := range []source{{1, first}, {1, last}, {2, last}, {2, first}} {
		ch = w.run(w.get(move{packages, to}))
	}
	w.undo(ch)
	w.leave()
}

// checkCommands runs a random history.
func checkCommands(t *trial) {
	w := t.world()
	w.run(w.get(t.drawPinning()))
	for range rapid.IntRange(2, 8).Draw(t.T, "steps") {
		w.commits = append(w.commits, filesOf(w.disk))
		if rapid.IntRange(0, 2).Draw(t.T, "outside") == 2 {
			w.editOutside()
			continue
		}
		ch := w.run(w.drawCommand())
		switch then := rapid.SampledFrom([]string{"go on", "go on", "crash", "undo"}).Draw(t.T, "then"); {
		case then == "crash" && len(ch.crashes) > 0:
			w.goOnFromCrash(ch)
		case then == "undo":
			w.undo(ch)
		}
	}
	w.leave()
}

// leave removes every patch, and expects the project as it was.
func (w *world) leave() {
	w.reinstall()
	w.run(w.remove(w.Packages))
	end := filesOf(w.disk)
	maps.DeleteFunc(end, func(name, _ string) bool { return !isOwn(name) && !strings.HasPrefix(name, ".socket/vendor/") })
	if diff := w.start.Diff(end); diff != "" {
		w.Fatalf("removing every patch did not give the project back:\n%s", diff)
	}
}

// open does what every command does around its work, recovery included.
func (w *world) open(ctx context.Context, run func(context.Context, *txn.Store, *survey.Project) error) error {
	store, err := txn.Open(ctx, root, txn.Options{Dir: stateDir, Locks: []string{lockFile}})
	if err != nil {
		return err
	}
	if run != nil {
		err = run(ctx, store, &survey.Project{
			Env:          environment(store.Disk()),
			Drivers:      driver.Set{standIn(ecosystem{service{w.trial}})},
			ManifestPath: manifestFile,
			Service:      service{w.trial},
			Now:          func() time.Time { return time.Unix(0, 0) },
		})
	}
	return errors.Join(err, store.Close())
}

// filesOf leaves out the journal and the lock, which no promise covers.
func filesOf(d *simdisk.Disk) Files {
	files := Files{}
	for name, e := range d.Tree(root, stateDir, lockFile) {
		if !e.Mode.IsDir() {
			files[name] = e.Data
		}
	}
	return files
}

// replace makes the files that chosen accepts those of files.
func (w *world) replace(files Files, chosen func(name string) bool) {
	for name := range filesOf(w.disk) {
		if _, stays := files[name]; chosen(name) && !stays {
			w.disk.Delete(root + "/" + name)
		}
	}
	// As git does, it leaves no empty directory.
	tree := w.disk.Tree(root, stateDir)
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(tree))) {
		if tree[name].Mode.IsDir() && len(w.disk.Tree(root+"/"+name)) == 0 {
			w.disk.Delete(root + "/" + name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if chosen(name) {
			w.disk.Put(root+"/"+name, simdisk.File(files[name]))
		}
	}
}

// reinstall is a frozen install, which changes nothing if it fails.
func (w *world) reinstall() {
	verdicts, fresh := w.judge(filesOf(w.disk)), Files{}
	for pkg, v := range verdicts {
		if v.err != nil || len(v.sources) == 0 {
			return
		}
		fresh[dirOf(pkg)+"/"+flawFile] = flaw(pkg, v.sources[0].revision)
	}
	w.disk.Delete(root + "/" + installDir)
	for _, name := range slices.Sorted(maps.Keys(fresh)) {
		w.disk.Put(root+"/"+name, simdisk.File(fresh[name]))
	}
}

func (w *world) editOutside() {
	edits := map[string]func(){
		"reinstall":                   w.reinstall,
		"edit an installed file":      w.editInstalled,
		"check out an earlier commit": w.checkOut,
		"restore only the lockfiles":  func() { w.replace(w.start, isOwn) },
		"convert line endings":        w.convertLineEndings,
	}
	edits[rapid.SampledFrom(slices.Sorted(maps.Keys(edits))).Draw(w.T, "edit")]()
}

func (w *world) editInstalled() {
	pkg := rapid.SampledFrom(w.Packages).Draw(w.T, "edited")
	w.disk.Put(root+"/"+dirOf(pkg)+"/"+flawFile, simdisk.File("the user's own\n"))
}

func (w *world) checkOut() {
	commit := w.commits[rapid.IntRange(0, len(w.commits)-1).Draw(w.T, "commit")]
	w.replace(commit, func(name string) bool { return !strings.HasPrefix(name, installDir+"/") })
}

// convertLineEndings is a checkout on another system, which converts the
// project's whole history alike.
func (w *world) convertLineEndings() {
	to := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(w.T, "line ending")
	convert := func(name, text string) string {
		if !isOwn(name) || !showsForm(w.Files[name]) {
			return text
		}
		return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\n", to)
	}
	w.start = mapped(w.start, convert)
	for i, commit := range w.commits {
		w.commits[i] = mapped(commit, convert)
	}
	w.replace(mapped(filesOf(w.disk), convert), isOwn)
}

// standIn is the least driver for an ecosystem whose releases have one spelling.
func standIn(eco ecosystems.Ecosystem) *driver.Driver {
	return &driver.Driver{
		Ecosystem: eco,
		Canonical: func(pkg ecosystems.Package) ecosystems.Package { return pkg },
		Survey:    driver.CopiesOnly(eco),
		Confirm:   driver.EachAlone(func(ecosystems.FS, ecosystems.Copy) error { return nil }),
		Metadata:  func(string) bool { return true },
	}
}
