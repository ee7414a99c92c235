package wal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/simdisk"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func segmentOf(entries ...[]byte) (data []byte) {
	for _, entry := range entries {
		data = append(binary.AppendUvarint(data, uint64(len(entry))), entry...)
	}
	return data
}

func TestRecordsSurviveReopening(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "log")
	var want [][]byte
	for _, record := range []string{"one", "", "three"} {
		log, got, err := Open(t.Context(), dir)
		must(t, err)
		if !slices.EqualFunc(got, want, bytes.Equal) {
			t.Fatalf("got %q, want %q", got, want)
		}
		want = append(want, []byte(record))
		must(t, log.Append([]byte(record)), log.Close())
		if err := log.Append(nil); !errors.Is(err, fs.ErrClosed) {
			t.Fatalf("after Close: %v", err)
		}
	}
	must(t, Clear(t.Context(), dir))
	if got, err := Read(t.Context(), dir); err != nil || got != nil {
		t.Fatalf("after Clear: %q, %v", got, err)
	}
	if err := Clear(t.Context(), dir); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("clearing no log: %v", err)
	}
}

func TestOversizedRecordIsRefused(t *testing.T) {
	log, _, err := Open(t.Context(), t.TempDir())
	must(t, err)
	if err := log.Append([]byte("first"), make([]byte, MaxRecord+1)); !errors.Is(err, ErrTooLarge) {
		t.Fatalf("got %v", err)
	}
	must(t, log.Append([]byte("next")), log.Close())
	if got, err := Read(t.Context(), log.dir); err != nil || len(got) != 1 || string(got[0]) != "next" {
		t.Fatalf("got %q, %v", got, err)
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	entry := seal(nil, 1, 0)
	entry[3]++
	binary.LittleEndian.PutUint32(entry[24:], checksum(entry[:24]))
	if _, err := parse(segmentOf(entry)); !errors.Is(err, ErrNewerFormat) {
		t.Fatalf("got %v", err)
	}
}

func TestRecordOutOfPlaceEndsTheLog(t *testing.T) {
	c, err := parse(segmentOf(seal([]byte("a"), 1, 0), seal([]byte("c"), 3, 0)))
	if err != nil || len(c.records) != 1 {
		t.Fatalf("got %q, %v", c.records, err)
	}
}

// tidwall/wal would write through the link, rename the .START file and load the
// huge one.
func TestForeignSegmentsAreRefused(t *testing.T) {
	for name, plant := range map[string]func(segment string) error{
		"link":  func(segment string) error { return os.Symlink("../victim", segment) },
		"start": func(segment string) error { return os.WriteFile(segment+".START", nil, 0o600) },
		"huge": func(segment string) error {
			return errors.Join(os.WriteFile(segment, nil, 0o600), os.Truncate(segment, MaxSize+1))
		},
	} {
		if name == "link" && runtime.GOOS == "windows" {
			continue // links need Developer Mode, and Wine has none
		}
		dir := t.TempDir()
		must(t, plant(filepath.Join(dir, segmentName)))
		if _, _, err := Open(t.Context(), dir); !errors.Is(err, ErrCorrupt) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// Whichever calls fail, a record that a later sync vouches for is there after a
// power cut, behind all that were there when it was appended.
func TestSyncedRecordsSurviveFaults(t *testing.T) {
	for _, width := range []int{1, 2, 100} {
		for first, reached := 0, true; reached; first++ {
			d, calls := simdisk.New(), 0
			ctx := d.Context(t.Context())
			d.Put("/log/"+segmentName, simdisk.File("torn"))
			d.OnCall(func(simdisk.Step) error {
				if calls++; calls > first && calls <= first+width {
					return syscall.EIO
				}
				return nil
			})
			if log, _, err := Open(ctx, "/log"); err == nil {
				errs := []error{log.Append([]byte("a")), log.Sync(), log.Append([]byte("b")), log.Close()}
				if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 && slices.Contains(errs[i:], nil) {
					t.Fatalf("a call succeeded after one failed: %v", errs)
				}
			}
			reached = calls > first
			d.OnCall(nil)
			log, want, err := Open(ctx, "/log")
			must(t, err, log.Append([]byte("c")), log.Close())
			got, err := Read(d.PowerCut(simdisk.KeepNone).Context(ctx), "/log")
			if want = append(want, []byte("c")); err != nil || !slices.EqualFunc(got, want, bytes.Equal) {
				t.Fatalf("%d calls failing from %d: got %q, %v, want %q", width, first, got, err, want)
			}
		}
	}
}

func TestNewLogAndClearAreDurable(t *testing.T) {
	d := simdisk.New()
	ctx := d.Context(t.Context())
	survivors := func() int {
		records, err := Read(d.PowerCut(simdisk.KeepNone).Context(ctx), "/log")
		must(t, err)
		return len(records)
	}
	log, _, err := Open(ctx, "/log")
	must(t, err, log.Append([]byte("a")), log.Close())
	before := survivors()
	must(t, Clear(ctx, "/log"))
	if after := survivors(); before != 1 || after != 0 {
		t.Fatalf("%d records survive, and %d after Clear", before, after)
	}
}

// A record that was cut off must not come back behind one of the same length.
func TestCutTailStaysCut(t *testing.T) {
	torn := seal([]byte("b"), 2, 0)
	torn[len(torn)-1] = 0
	for seed := range uint64(100) {
		d := simdisk.New()
		ctx := d.Context(t.Context())
		d.Put("/log/"+segmentName, simdisk.File(string(segmentOf(seal([]byte("a"), 1, 0), torn, seal([]byte("stale"), 3, 0)))))
		log, _, err := Open(ctx, "/log")
		must(t, err, log.Append([]byte("x")))
		if got, err := Read(d.PowerCut(simdisk.Random(seed)).Context(ctx), "/log"); err != nil || len(got) > 2 {
			t.Fatalf("got %q, %v", got, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	whole := segmentOf(seal([]byte("one"), 1, 0), seal(nil, 2, 1), seal([]byte(magic), 3, 2))
	f.Add(whole)
	f.Add(whole[:40])
	f.Add(whole[1:])
	f.Add(bytes.Repeat([]byte{0xff}, 20))
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := parse(data)
		if err != nil {
			return
		}
		again, err := parse(data[:c.size])
		if err != nil || again.size != c.size || !slices.EqualFunc(again.records, c.records, bytes.Equal) {
			t.Fatalf("the intact part reads as %q, %v; want %q", again.records, err, c.records)
		}
	})
}
