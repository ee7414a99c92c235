package txn

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/disk"
	"github.com/socketpatch/socket-patch/wal"
)

// The contents of the state directory.
const (
	logDir     = "log"
	imagesDir  = "images"  // a file per transaction, with every old and new content
	pendingDir = "pending" // exists only while a transaction is in flight
	historyDir = "history"
	savedDir   = "saved"       // what Force displaced
	draftDir   = "history.new" // an archive that is being made or deleted
	ignoreFile = ".gitignore"

	secretsFile   = "secrets"    // in pendingDir: the images of secret files
	witnessPrefix = "committed-" // in pendingDir: proof that the log had a Commit
	heldPrefix    = "held-"      // in pendingDir: a second name of a file that moves
)

func (s *Store) own(parts ...string) string { return filepath.Join(s.dir, filepath.Join(parts...)) }

// checkLayout refuses a state directory with links in place of directories,
// which would send the journal's own writes elsewhere.
func (s *Store) checkLayout() error {
	entries, err := s.fsys.ReadDir(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if k := kindOf(entry.Type()); k != regular && k != directory && isPart(entry.Name()) {
			return fmt.Errorf("%w: %s is a link or special file; delete it", ErrUntrusted, s.view.name(s.own(entry.Name())))
		}
	}
	return err
}

// isPart reports whether the store uses a name in its state directory.
func isPart(name string) bool {
	parts := []string{
		logDir, imagesDir, pendingDir, historyDir, draftDir, savedDir, ignoreFile, lastFile, busyFile, gateFile,
	}
	return slices.ContainsFunc(parts, func(part string) bool { return strings.EqualFold(part, name) })
}

// ignoreInGit keeps the state directory out of the repository.
func (s *Store) ignoreInGit() error {
	const rule = "*\n"
	path := s.own(ignoreFile)
	data, err := s.fsys.ReadFile(path, int64(len(rule)))
	if err == nil && string(data) == rule {
		return nil
	}
	if err == nil || errors.Is(err, ErrTooLarge) {
		if err := s.fsys.Remove(path); err != nil {
			return err
		}
	}
	f, err := s.fsys.Create(path, filePerm)
	if err != nil {
		return err
	}
	return fill(f, func(w io.Writer) error {
		_, err := io.WriteString(w, rule)
		return err
	})
}

// mkPrivate makes a directory of the state directory, unless it exists.
func (s *Store) mkPrivate(name string) error {
	if _, err := s.fsys.Lstat(s.own(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return s.fsys.Mkdir(s.own(name), 0o700)
}

// fill writes a new file, makes its contents durable and closes it.
func fill(f disk.Writer, write func(io.Writer) error) error {
	err := write(f)
	if err == nil {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}

// images calls fn for each content that is stored in the secrets file, or for
// each in the images file, in the order in which they lie there.
func (t *transaction) images(secret bool, fn func(c *change, side *state)) {
	for _, c := range t.changes {
		for _, side := range []*state{&c.old, &c.new} {
			if c.secret == secret && side.hasContent() && side.carry == nil {
				fn(c, side)
			}
		}
	}
}

func (s *Store) imagesPath(t *transaction, secret bool) string {
	if secret {
		return s.own(pendingDir, secretsFile)
	}
	return s.own(imagesDir, t.id)
}

// writeImages stores copies: a hard link would change with the project's file.
func (s *Store) writeImages(t *transaction, secret bool) error {
	f, err := s.fsys.Create(s.imagesPath(t, secret), 0o600)
	if err != nil {
		return err
	}
	return fill(f, func(f io.Writer) (err error) {
		w := bufio.NewWriterSize(f, int(min(t.size+1, 128<<10)))
		t.images(secret, func(c *change, side *state) {
			if err == nil {
				err = s.view.copyOld(w, c.path, *side)
			}
		})
		if err != nil {
			return err
		}
		return w.Flush()
	})
}

// An imageFile reads a file without holding it open.
type imageFile struct {
	fsys disk.FS
	path string
}

var errNoImage = fmt.Errorf("%w: their file is missing", errMismatch)

func (i imageFile) ReadAt(p []byte, offset int64) (int, error) {
	f, err := i.fsys.Open(i.path)
	if disk.Gone(err) {
		return 0, errNoImage
	} else if err != nil {
		return 0, err
	}
	defer f.Close()
	return f.ReadAt(p, offset)
}

// stamp returns the value that ties a commit record to this user and place.
func (s *Store) stamp(t *transaction) (string, error) {
	info, err := s.fsys.Lstat(s.imagesPath(t, false))
	if err != nil {
		return "", err
	}
	return s.fsys.Stamp(info), nil
}

// vet refuses a logged transaction that writes where it may not, since a
// cloned repository can ship a journal.
func (s *Store) vet(t *transaction) error {
	stamp, _ := s.stamp(t) // without the file there is no proof
	trusted := s.opts.Trust || stamp != "" && stamp == t.stamp
	for _, c := range t.changes {
		if err := s.checkTarget(c.name); err != nil {
			return fmt.Errorf("%w: it may not write %q; delete %s", ErrUntrusted, c.name, s.view.name(s.dir))
		}
		if !trusted && (filepath.IsAbs(c.name) || c.old.setsID() || c.new.setsID()) {
			return fmt.Errorf("%w: it writes %q, outside the project or set-id, and nothing shows that you wrote it here", ErrUntrusted, c.name)
		}
		if !trusted {
			c.old.Xattrs = c.old.Xattrs.Unprivileged()
			c.new.Xattrs = c.new.Xattrs.Unprivileged()
		}
	}
	return nil
}

func (s state) setsID() bool { return s.kind == regular && s.Mode&(fs.ModeSetuid|fs.ModeSetgid) != 0 }

// load decodes a run of records and locates its changes and their images.
func (s *Store) load(run [][]byte) (*transaction, error) {
	t, err := decode(run)
	if err != nil {
		return nil, err
	}
	for _, c := range t.changes {
		c.path = s.view.path(c.name)
	}
	for _, secret := range []bool{false, true} {
		file, offset := &imageFile{s.fsys, s.imagesPath(t, secret)}, int64(0)
		t.images(secret, func(_ *change, side *state) {
			side.source, side.offset = file, offset
			offset += side.size
		})
	}
	if t.committed {
		s.locateCarried(t)
	}
	return t, nil
}

// damaged reports whether err is about what the journal holds.
func damaged(err error) bool {
	return errors.Is(err, wal.ErrCorrupt) || errors.Is(err, errMalformed) || errors.Is(err, errMismatch)
}

// explain adds the remedy to an error from the state directory.
func (s *Store) explain(err error) error {
	dir := s.view.name(s.dir)
	failed, isPath := errors.AsType[*fs.PathError](err)
	switch {
	case damaged(err):
		return fmt.Errorf("%w (%w), so an interrupted change cannot be finished; "+
			"move %s away, then restore the project from version control and reinstall", ErrCorrupt, err, dir)
	case errors.Is(err, wal.ErrNewerFormat):
		return fmt.Errorf("%w; upgrade to use %s", ErrNewerFormat, dir)
	case isPath && errors.Is(err, fs.ErrPermission) && within(s.dir, failed.Path):
		return fmt.Errorf("%w; if %s belongs to another user, run as that user or change its owner", err, dir)
	}
	return err
}

// clearPending removes the pending directory, which ends the transaction.
func (s *Store) clearPending() error {
	_, noSecrets := s.fsys.Lstat(s.own(pendingDir, secretsFile))
	// If a power cut brings the directory back, the log says that it is over.
	if err := s.removeTree(s.own(pendingDir)); err != nil || disk.Gone(noSecrets) {
		return err
	}
	return s.fsys.SyncDir(s.dir)
}

func isWitness(e fs.DirEntry) bool { return strings.HasPrefix(e.Name(), witnessPrefix) }

// removeTree removes a directory of the state directory, and whatever another
// program has put there.
func (s *Store) removeTree(dir string) error {
	entries, err := s.fsys.ReadDir(dir)
	if err != nil {
		return err
	}
	// A witness goes last. Until then it shows if the log has lost its end.
	if i := slices.IndexFunc(entries, isWitness); i >= 0 {
		entries = append(slices.Concat(entries[:i], entries[i+1:]), entries[i])
	}
	for _, entry := range entries {
		remove := s.fsys.Remove
		if entry.IsDir() {
			remove = s.removeTree
		}
		// On macOS, the companion ._NAME goes with its file.
		if err := remove(child(dir, entry.Name())); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return s.fsys.Remove(dir)
}
