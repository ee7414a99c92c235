package fsops

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/socketpatch/socket-patch/internal/disk"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func wantFile(t *testing.T, name, want string, mode fs.FileMode) {
	t.Helper()
	data, err := os.ReadFile(name)
	must(t, err)
	if info, _ := os.Lstat(name); string(data) != want || info.Mode() != mode {
		t.Errorf("%s is %v %q, want %v %q", name, info.Mode(), data, mode, want)
	}
}

func TestWriteFile(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, WriteFile("file", []byte("one"), 0o600), os.Link("file", "other"), os.Symlink("file", "link"))
	must(t, WriteFile("link", []byte("two"), 0o644))
	wantFile(t, "file", "two", 0o600)
	wantFile(t, "other", "one", 0o600)
	if entries, _ := os.ReadDir("."); len(entries) != 3 {
		t.Errorf("left %v", entries)
	}
}

func TestWriteFileToAPipe(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(pipe, 0o600))
	r, err := os.OpenFile(pipe, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	must(t, err, WriteFile(pipe, []byte("data"), 0o644))
	if got, err := io.ReadAll(r); err != nil || string(got) != "data" {
		t.Errorf("got %q, %v", got, err)
	}
	must(t, r.Close())
}

func TestScratchHasNoName(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	s, err := System().Scratch()
	must(t, err)
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		t.Errorf("left %v", entries)
	}
	must(t, s.Close())
}

func TestReadFileDoesNotTrustTheSize(t *testing.T) {
	got, err := system{}.ReadFile("/proc/self/cmdline", disk.NoLimit) // whose size is 0
	if want := strings.Join(os.Args, "\x00") + "\x00"; err != nil || string(got) != want {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestFailedReadIsNoEmptyFile(t *testing.T) {
	const name = "/proc/self/mem" // a regular file whose first page cannot be read
	_, whole := system{}.ReadFile(name, disk.NoLimit)
	for _, err := range []error{whole, system{}.ReadChunks(name, nil)} {
		if !errors.Is(err, syscall.EIO) || !strings.Contains(err.Error(), name) {
			t.Errorf("got %v", err)
		}
	}
}

func TestReadChunksStopsWhenTold(t *testing.T) {
	name := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(name, make([]byte, 1<<20), 0o600))
	for _, want := range []int{1, 2, 3} {
		calls := 0
		must(t, system{}.ReadChunks(name, func([]byte) bool { calls++; return calls < want }))
		if calls != want {
			t.Errorf("%d calls, want %d", calls, want)
		}
	}
}

func TestExpectOpenGrowsTheTable(t *testing.T) {
	slots := func() (n int) {
		status, err := os.ReadFile("/proc/self/status")
		_, rest, _ := strings.Cut(string(status), "FDSize:")
		_, scanErr := fmt.Sscan(rest, &n)
		must(t, err, scanErr)
		return n
	}
	system{}.ExpectOpen(256)
	for deadline := time.Now().Add(time.Minute); slots() < 256; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the table has %d slots", slots())
		}
	}
}

func TestNothingIsWrittenThroughALink(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("victim", []byte("theirs"), 0o600), os.Symlink("victim", "link"))
	_, created := system{}.Create("link", 0o600)
	_, locked := system{}.TryLock("link")
	if rewritten := (system{}).Rewrite("link", []byte("ours"), 0); created == nil || locked == nil || rewritten == nil {
		t.Errorf("got %v, %v, %v", created, locked, rewritten)
	}
	wantFile(t, "victim", "theirs", 0o600)
}

func TestErrorsNameTheFile(t *testing.T) {
	dir := t.TempDir()
	missing := filepath.Join(dir, "missing")
	t.Setenv("TMPDIR", missing)
	second := func(_ any, err error) error { return err }
	d := system{}
	for i, err := range []error{
		second(d.Open(missing)), second(d.Open(dir)),
		second(d.ReadFile(missing, disk.NoLimit)), second(d.ReadFile(dir, disk.NoLimit)),
		second(d.Domain(missing)), second(d.Stage(missing, "x", disk.Attrs{})), second(System().Scratch()),
		d.Rename(missing, missing), d.SyncDir(missing), d.Symlink("x", dir, disk.Owner{}, nil),
		d.SetAttrs(missing, disk.Attrs{Owner: disk.Owner{Known: true}}), WriteFile(missing+"/file", nil, 0o644),
	} {
		if err == nil || !strings.Contains(err.Error(), dir) {
			t.Errorf("case %d: %v", i, err)
		}
	}
}

func TestChownSetsWhatItMay(t *testing.T) {
	var tried []int
	err := chown(disk.Owner{Known: true, UID: 7, GID: 8}, func(uid, _ int) error {
		tried = append(tried, uid)
		return syscall.EPERM
	})
	if err != nil || len(tried) != 2 || tried[1] != -1 {
		t.Errorf("tried %v, got %v", tried, err)
	}
}

func TestFilesystemWithoutDirectorySync(t *testing.T) {
	must(t, system{}.SyncDir("/proc/self"))
}

func TestRemove(t *testing.T) {
	name := filepath.Join(t.TempDir(), "file")
	must(t, WriteFile(name, nil, 0o644), Remove(name))
	if err := Remove(name); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a second time: %v", err)
	}
}
