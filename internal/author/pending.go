package author

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/archive/dirtree"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/patch/delta"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/internal/text/lines"
	"github.com/socketpatch/socket-patch/txn"
)

// pendingRoot has a directory for each port that waits for a person, with the
// files that it changes, and beside that a JSON file of the same name.
const pendingRoot = ".socket/backport"

const pendingVersion = 1

// pending is that JSON file.
type pending struct {
	Version int `json:"version"`
	Fix
	// Before has the files that the port changes or deletes, as it found them.
	Before map[string][]byte `json:"before"`
	// Written has the hash of each file in the directory, as it was left there.
	Written map[string]string `json:"written"`
}

// Dir returns where a port waits.
func (port *Port) Dir() string {
	name := port.Package.Type + "+" + port.Package.Name + "@" + port.Package.Version + "+" + port.FixedIn
	return path.Join(pendingRoot, strings.NewReplacer("/", "+", `\`, "+", ":", "+").Replace(name))
}

// Leave stages a port's files for the user to finish. It keeps work on an earlier attempt.
func (port *Port) Leave(tx *txn.Tx) error {
	dir := port.Dir()
	if err := refuseEdited(tx, dir); err != nil {
		return err
	}
	state := pending{Version: pendingVersion, Fix: port.Fix, Before: map[string][]byte{}, Written: map[string]string{}}
	errs := []error{tx.RemoveAll(dir), tx.WriteFile(pendingRoot+"/.gitignore", []byte("*\n"))}
	for name, file := range port.Change.Before {
		state.Before[name] = file.Data
	}
	for name, file := range port.Change.After {
		state.Written[name] = patch.Hash(file.Data)
		errs = append(errs, tx.WriteFile(path.Join(dir, name), file.Data))
	}
	text, err := jsonedit.Encode(state)
	return errors.Join(append(errs, err, tx.WriteFile(dir+".json", []byte(text)))...)
}

func refuseEdited(fsys ecosystems.FS, dir string) error {
	state, files, err := readPending(fsys, dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for name, file := range files {
		if state.Written[name] != patch.Hash(file.Data) {
			return diag.New(codes.BackportConflict, "you have edited %s since an earlier backport left it",
				path.Join(dir, name)).
				Fix("finish with `socket-patch backport --continue`, or delete %s to start again", dir)
		}
	}
	return err
}

func readPending(fsys ecosystems.FS, dir string) (state pending, files ecosystems.Tree, err error) {
	if _, err := jsonedit.Decode(fsys, dir+".json", &state); err != nil {
		return state, nil, err
	}
	if state.Version != pendingVersion {
		return state, nil, diag.New(codes.BackportConflict, "%s.json is of another release of this program", dir).
			Fix("finish with that release, or delete it and %s", dir)
	}
	files, err = dirtree.Read(fsys, dir)
	if errors.Is(err, fs.ErrNotExist) && len(state.Written) == 0 {
		return state, ecosystems.Tree{}, nil
	}
	return state, files, err
}

// Clear stages the removal of what Leave wrote.
func (port *Port) Clear(tx *txn.Tx) error {
	if _, err := tx.Stat(port.Dir() + ".json"); err != nil {
		return nil //nolint:nilerr // it never waited
	}
	last := txn.InPhase(txn.Clean)
	if err := errors.Join(tx.RemoveAll(port.Dir(), last), tx.Remove(port.Dir()+".json", last)); err != nil {
		return err
	}
	if entries, err := tx.ReadDir(pendingRoot); err != nil || len(entries) > 1 {
		return err
	}
	return tx.RemoveAll(pendingRoot, last)
}

// Continue takes up the ports that wait, or those of them whose package spec fits.
// Each must be for another release.
func (a *Author) Continue(ctx context.Context, spec string) (ports []*Port, err error) {
	entries, _ := a.State.Env.Disk.ReadDir(pendingRoot) // then nothing waits
	taken := map[string]bool{}
	for _, entry := range entries {
		name, isState := strings.CutSuffix(entry.Name(), ".json")
		if !isState || entry.IsDir() {
			continue
		}
		state, files, err := readPending(a.State.Env.Disk, path.Join(pendingRoot, name))
		if errors.Is(err, fs.ErrNotExist) { // the user has given it up
			continue
		}
		if err != nil {
			return nil, err
		}
		if spec != "" && !a.State.Names(spec, survey.PackageOf(state.PURL)) {
			continue
		}
		if taken[state.PURL] {
			a.warn(diag.New(codes.BackportConflict, "another backport waits in %s", path.Join(pendingRoot, name)).
				Fix("run `socket-patch backport --continue` again"))
			continue
		}
		taken[state.PURL] = true
		port, err := a.resume(ctx, state, files)
		if err != nil {
			return nil, err
		}
		ports = append(ports, port)
	}
	if len(ports) == 0 {
		return nil, diag.New(codes.NotFound, "no backport waits in %s", pendingRoot).
			Fix("start one with `socket-patch backport PACKAGE --fixed-in VERSION`")
	}
	return ports, nil
}

func (a *Author) resume(ctx context.Context, state pending, edited ecosystems.Tree) (*Port, error) {
	port, published, base, err := a.beginPort(ctx, state.Fix)
	if err != nil {
		return nil, err
	}
	files, conflicts := state.change(edited, base).MergeInto(base)
	if len(conflicts) > 0 {
		return nil, diag.New(codes.BackportConflict, "another backport has since changed %s of %s", quoted(conflicts),
			port.Package).
			Fix("move %s away, and start again", port.Dir())
	}
	port.Change = delta.Between(base, files)
	language := a.portRequest(ctx, port.Package, base).Language
	for _, name := range port.Change.Names() {
		problem := ""
		if lines.HasMarkers(string(files[name].Data)) {
			problem = "it still has conflict markers"
		} else if _, stays := files[name]; stays && language.Owns(name) {
			report, err := language.Check(ctx, files, name)
			if err != nil {
				return nil, err
			}
			problem = report.Invalid
		}
		if problem != "" {
			return nil, diag.New(codes.BackportConflict, "%s is not finished: %s", path.Join(port.Dir(), name),
				problem).
				Fix("edit it, and run `socket-patch backport --continue` again")
		}
	}
	return port, a.endPort(port, published, files, "")
}

// change returns what the user has made of a port. A file that they took out of the
// directory stays as it is, and one that they put in counts unless an editor left it.
func (state pending) change(edited, base ecosystems.Tree) delta.Delta {
	d := delta.Delta{Before: ecosystems.Tree{}, After: ecosystems.Tree{}}
	for name, data := range state.Before {
		if _, kept := edited[name]; kept || state.Written[name] == "" {
			d.Before[name] = ecosystems.File{Data: data}
		}
	}
	maps.DeleteFunc(edited, func(name string, _ ecosystems.File) bool {
		return state.Written[name] == "" && (!isCode(name) || strings.HasSuffix(name, "~"))
	})
	for name, file := range edited {
		d.After[name] = ecosystems.File{Data: file.Data}
		if old, has := base[name]; has && state.Written[name] == "" {
			d.Before[name] = ecosystems.File{Data: old.Data}
		}
	}
	return d
}
