package bench

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// turns is how often each program runs in one iteration. They take
// turns, so that other load on the machine falls on both alike.
const turns = 7

func buildFloor(t testing.TB, tags string) string {
	binary := filepath.Join(t.TempDir(), "floor")
	build := exec.Command("go", "build", "-buildvcs=false", "-tags="+tags, "-o", binary, "./floor")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return binary
}

// compareWithFloor reports how many times its floor each command takes.
func (s *site) compareWithFloor(b *testing.B) {
	floor, withHistory, ours := buildFloor(b, ""), buildFloor(b, "history"), testkit.Binary(b)
	for _, pair := range []struct {
		name, floorArgs string
		// inverse takes back what the command does, if it writes.
		inverse string
	}{
		{"apply-noop", "apply", ""},
		{"apply-1", "apply", "rollback"},
		{"apply", "apply", "rollback"},
		{"rollback", "rollback", "apply"},
		{"status", "status", ""},
		{"vex", "vex vex.txt", ""},
	} {
		b.Run(pair.name+"/floor", func(b *testing.B) {
			s.T = b
			c := named(pair.name)
			want := s.prepare(c)
			run := func(runs *costs, program, args string) {
				s.flush()
				r := runs.add(s.Project, append([]string{program}, strings.Fields(args)...)...)
				// The floor prints nothing; it fails unless every file is patched.
				if (program == ours || pair.inverse != "") && c.count(s, r) != want {
					b.Fatalf("%s %s dealt with %d patches, want %d", program, args, c.count(s, r), want)
				}
				if pair.inverse != "" {
					s.Exec(program, pair.inverse)
					s.Remove(".socket/txn", ".socket/floor")
				}
			}
			var ourRuns, floorRuns, historyRuns costs
			for b.Loop() {
				for range turns {
					run(&ourRuns, ours, c.args)
					run(&floorRuns, floor, pair.floorArgs)
					run(&historyRuns, withHistory, pair.floorArgs)
				}
			}
			reportRatio(b, ourRuns, floorRuns, "floor")
			b.ReportMetric(median(historyRuns.wall), "floor-with-history-ms")
		})
	}
}

func reportRatio(b *testing.B, ours, other costs, name string) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ours.wall), "ms")
	b.ReportMetric(median(other.wall), name+"-ms")
	b.ReportMetric(median(ours.wall)/median(other.wall), "ratio")
	b.ReportMetric(median(ours.cpu), "cpu-ms")
	b.ReportMetric(median(other.cpu), name+"-cpu-ms")
	b.ReportMetric(median(ours.cpu)/median(other.cpu), "cpu-ratio")
}
