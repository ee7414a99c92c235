package fuzz

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/socketpatch/socket-patch/wal"
)

// A sampleLog is a real log, and the model of what it holds.
type sampleLog struct {
	*rapid.T
	dir, segment string
	data         []byte
	records      [][]byte
	ends         []int // of each record
	vouched      int   // records that were synced before the last was written
}

func genLog(t *rapid.T, dir string) *sampleLog {
	l := &sampleLog{T: t, dir: dir, segment: filepath.Join(dir, "00000000000000000001")}
	l.must(os.RemoveAll(dir))
	log, _, err := wal.Open(context.Background(), dir)
	l.must(err)
	l.records = rapid.SliceOfN(rapid.SliceOfN(rapid.Byte(), 1, 200), 3, 5).Draw(t, "records")
	for i, record := range l.records {
		if i == 1 || i > 1 && rapid.Bool().Draw(t, "sync") {
			l.must(log.Sync())
			l.vouched = i
		}
		l.must(log.Append(record))
		l.data, err = os.ReadFile(l.segment)
		l.must(err)
		l.ends = append(l.ends, len(l.data))
	}
	l.must(log.Close())
	return l
}

func (l *sampleLog) must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

// expect stores damaged, which must be refused or else read as the records that
// end before its first wrong byte. With repair set it must also take a new one.
func (l *sampleLog) expect(what string, damaged []byte, refused, repair bool) {
	same := 0
	for same < min(len(damaged), len(l.data)) && damaged[same] == l.data[same] {
		same++
	}
	intact, _ := slices.BinarySearch(l.ends, same+1)
	// In place, since ext4 syncs a file that is truncated to nothing.
	f, err := os.OpenFile(l.segment, os.O_WRONLY, 0)
	l.must(err)
	_, err = f.Write(damaged)
	l.must(errors.Join(err, f.Truncate(int64(len(damaged))), f.Close()))

	want := slices.Clone(l.records[:intact])
	if repair && !refused {
		log, _, err := wal.Open(context.Background(), l.dir)
		l.must(err)
		want = append(want, []byte("next"))
		l.must(errors.Join(log.Append([]byte("next")), log.Close()))
	}
	got, err := wal.Read(context.Background(), l.dir)
	if refused && !errors.Is(err, wal.ErrCorrupt) || !refused && (err != nil || !slices.EqualFunc(got, want, bytes.Equal)) {
		l.Fatalf("%s: read %q, %v; want %q, or refusal: %v", what, got, err, want, refused)
	}
}

func TestDamagedLogIsAPrefixOrRefused(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "log")
	checkSlow(t, 2, func(t *rapid.T) {
		l := genLog(t, dir)
		// Reading takes no sync, so every byte is read and some are repaired.
		phase := rapid.IntRange(0, 15).Draw(t, "repaired")
		bit := rapid.IntRange(0, 7).Draw(t, "first bit")
		for at := range l.data {
			repair := at%16 == phase
			l.expect(fmt.Sprint("cut at ", at), l.data[:at], false, repair)
			l.expect(fmt.Sprint("zeroed from ", at), append(l.data[:at:at], make([]byte, len(l.data)-at+9)...), false, repair)
			flipped := slices.Clone(l.data)
			flipped[at] ^= 1 << ((at + bit) % 8)
			l.expect(fmt.Sprint("flipped at ", at), flipped, at < l.ends[l.vouched-1], repair)
		}
	})
}
