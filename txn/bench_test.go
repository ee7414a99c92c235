//go:build unix

package txn_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/renameio/v2"
	"golang.org/x/sync/errgroup"

	"github.com/socketpatch/socket-patch/fsops"
	"github.com/socketpatch/socket-patch/internal/testing/cputime"
	"github.com/socketpatch/socket-patch/txn"
)

// A workload is files of 2 KiB, four to a directory as in a patched package.
type workload struct {
	root  string
	names []string
	round int
}

func newWorkload(tb testing.TB, n int) *workload {
	w := &workload{root: project(tb, nil)}
	for i := range n {
		w.names = append(w.names, fmt.Sprintf("node_modules/%d/package-%d/%d.js", i/4000, i/4, i))
		put(tb, w.root, files{w.names[i]: string(w.content(i))})
	}
	return w
}

func (w *workload) content(i int) []byte {
	return fmt.Appendf(nil, "%d %d %s", w.round, i, strings.Repeat("x", 2040))
}

func (w *workload) edit(tx *txn.Tx) error {
	w.round++
	for i, name := range w.names {
		if err := tx.WriteFile(name, w.content(i)); err != nil {
			return err
		}
	}
	return nil
}

// commit includes opening the store, as a command would.
func (w *workload) commit(tb testing.TB) {
	store, err := txn.Open(tb.Context(), w.root, options())
	must(tb, err)
	must(tb, store.Update(tb.Context(), "bench", w.edit), store.HistoryErr(), store.Close())
}

// oneByOne replaces each file durably before it starts on the next.
func (w *workload) oneByOne(tb testing.TB) {
	w.round++
	for i, name := range w.names {
		path := filepath.Join(w.root, name)
		must(tb, fsops.WriteFile(path, w.content(i), 0o644))
	}
}

// floor replaces every file and syncs in groups, with no log and no way back.
func (w *workload) floor(tb testing.TB) {
	w.round++
	inGroup := func(n int, fn func(i int) error) {
		var group errgroup.Group
		group.SetLimit(32)
		for i := range n {
			group.Go(func() error { return fn(i) })
		}
		must(tb, group.Wait())
	}
	for first := 0; first < len(w.names); first += 256 {
		batch := make([]*renameio.PendingFile, min(256, len(w.names)-first))
		for i := range batch {
			f, err := renameio.TempFile(w.root, filepath.Join(w.root, w.names[first+i]))
			must(tb, err)
			_, err = f.Write(w.content(first + i))
			must(tb, err)
			batch[i] = f
		}
		inGroup(len(batch), func(i int) error { return batch[i].CloseAtomicallyReplace() })
	}
	inGroup((len(w.names)+3)/4, func(i int) error {
		return fsops.System().SyncDir(filepath.Dir(filepath.Join(w.root, w.names[4*i])))
	})
}

func BenchmarkCommit(b *testing.B) {
	for _, n := range []int{1, 4, 10, 200, 1000, 100_000} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			w := newWorkload(b, n)
			ways := []struct {
				name string
				run  func(testing.TB)
			}{{"txn", w.commit}, {"floor", w.floor}, {"renameio", w.oneByOne}}
			for _, way := range ways {
				b.Run(way.name, func(b *testing.B) {
					syscall.Sync()
					for b.Loop() {
						way.run(b)
					}
				})
			}
			if n == 1 {
				return // recovery replays only a commit that has changed some file and not all
			}
			b.Run("recovery", func(b *testing.B) {
				for b.Loop() {
					b.StopTimer()
					interrupt(b, w.root, 1, w.edit)
					b.StartTimer()
					store, err := txn.Open(b.Context(), w.root, options())
					must(b, err)
					if r := store.Recovered(); r == nil || r.Outcome != txn.Replayed {
						b.Fatalf("recovered %+v", r)
					}
					must(b, store.Close())
				}
			})
		})
	}
}

// The two take turns, so that other load on the machine falls on both alike.
func BenchmarkCommitAgainstFloor(b *testing.B) {
	w := newWorkload(b, 1000)
	syscall.Sync()
	type times struct{ wall, cpu []float64 }
	timed := func(t *times, run func(testing.TB)) {
		start, used := time.Now(), cputime.Used()
		run(b)
		t.wall = append(t.wall, time.Since(start).Seconds()*1000)
		t.cpu = append(t.cpu, (cputime.Used()-used).Seconds()*1000)
	}
	var commits, floors times
	for b.Loop() {
		timed(&commits, w.commit)
		timed(&floors, w.floor)
	}
	median := func(ms []float64) float64 { return slices.Sorted(slices.Values(ms))[len(ms)/2] }
	b.ReportMetric(median(commits.wall), "commit-ms")
	b.ReportMetric(median(floors.wall), "floor-ms")
	b.ReportMetric(median(commits.wall)/median(floors.wall), "ratio")
	b.ReportMetric(median(commits.cpu)/median(floors.cpu), "cpu-ratio")
}

func BenchmarkHistory(b *testing.B) {
	for _, n := range []int{1, 10_000} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			w := newWorkload(b, 4)
			store, err := txn.Open(unsynced(b.Context()), w.root, options())
			must(b, err)
			must(b, store.Update(b.Context(), "first", func(tx *txn.Tx) error { return write(tx, "first", "") }))
			for range n - 1 {
				must(b, store.Update(b.Context(), "bench", w.edit))
			}
			must(b, store.Close())
			uses := []struct {
				name string
				run  func(*txn.Store) error
			}{
				{"no-op", func(s *txn.Store) error { return s.Update(b.Context(), "", func(*txn.Tx) error { return nil }) }},
				{"newest", func(s *txn.Store) error { _, err := s.History(txn.Query{Limit: 20}); return err }},
				{"oldest", func(s *txn.Store) error { _, err := s.History(txn.Query{Path: "first"}); return err }},
			}
			for _, use := range uses {
				b.Run(use.name, func(b *testing.B) {
					for b.Loop() {
						store, err := txn.Open(b.Context(), w.root, options())
						must(b, err)
						must(b, use.run(store), store.Close())
					}
				})
			}
		})
	}
}

func BenchmarkRead(b *testing.B) {
	w := newWorkload(b, 1000)
	view := open(b, w.root).Disk()
	b.Run("view", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			_, err := view.ReadFile(w.names[i%1000])
			must(b, err)
		}
	})
	b.Run("os", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			_, err := os.ReadFile(w.root + "/" + w.names[i%1000])
			must(b, err)
		}
	})
}
