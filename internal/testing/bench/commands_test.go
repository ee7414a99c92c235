package bench

import (
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// timedOut is the exit code of timeout(1).
const timedOut = 124

// A command is timed from a project in one of three states, and must leave
// each patch in effect, or none.
type command struct {
	name, args string
	saved      int // patches in the manifest; -1 is all
	applied    bool
	// count returns how many patches the run has dealt with.
	count func(*site, testkit.Result) int
}

func commands() []command {
	patched := func(s *site, _ testkit.Result) int { return s.patched() }
	field := func(path string) func(*site, testkit.Result) int {
		return func(_ *site, r testkit.Result) int { return int(r.JSON(path).Int()) }
	}
	return []command{
		{"apply-noop", "apply --silent", -1, true, patched},
		{"apply-1", "apply --json", 1, false, patched},
		{"apply", "apply --json", -1, false, patched},
		{"rollback", "rollback --json", -1, true, func(s *site, _ testkit.Result) int { return len(s.fixes) - s.patched() }},
		{"scan", "scan --json", 0, false, field("packagesWithPatches")},
		{"scan-agent", "scan --json --mode agent", 0, false, patched},
		{"scan-vendored", "scan --json --mode vendored", 0, false, field("vendor.summary.applied")},
		{"scan-hosted", "scan --json --mode hosted", 0, false, field("redirect.redirected")},
		{"vex", "vex --json --output vex.json --product pkg:generic/app", -1, true, field("summary.verified")},
	}
}

func BenchmarkReact(b *testing.B) {
	s := reactSite(b)
	s.compare(b, commands())
	// The install has just dirtied some 30,000 files, which no sync may wait for.
	b.Run("apply-after-install/ours", func(b *testing.B) {
		s.time(b, commands()[2], func() { s.Exec("npm", "ci", "--ignore-scripts", "--prefer-offline") }, testkit.Binary(b))
	})
}

func BenchmarkGrowth(b *testing.B) {
	for _, layout := range []string{"npm", "pnpm", "python"} {
		for _, size := range [][2]int{{1300, 50}, {13000, 50}, {1300, 500}} {
			b.Run(fmt.Sprintf("%s-%d-packages-%d-patches", layout, size[0], size[1]), func(b *testing.B) {
				supported := slices.DeleteFunc(commands(), func(c command) bool {
					return layout == "python" && (c.name == "scan-vendored" || c.name == "scan-hosted") // it has no lock
				})
				// On a large pnpm store the reference client would take minutes.
				generatedSite(b, layout, size[0], size[1]).compare(b, supported, "timeout", "10")
			})
		}
	}
}

// compare runs the reference client behind the words of limit.
func (s *site) compare(b *testing.B, commands []command, limit ...string) {
	flush := func() { s.Exec("sync") }
	for _, c := range commands {
		b.Run(c.name+"/ours", func(b *testing.B) { s.time(b, c, flush, testkit.Binary(b)) })
		b.Run(c.name+"/reference", func(b *testing.B) { s.time(b, c, flush, append(limit, testkit.Reference(b))...) })
	}
}

// time reports the median wall time and, where GNU time is installed, the peak memory.
func (s *site) time(b *testing.B, c command, justBefore func(), client ...string) {
	s.T = b
	want, argv := len(s.fixes), slices.Concat(client, strings.Fields(c.args))
	if c.saved > 0 {
		want = c.saved
	}
	if exec.Command("time", "-f", "%M", "true").Run() == nil {
		argv = append([]string{"time", "-f", "%M", "-o", "peak"}, argv...)
	}
	var times []time.Duration
	peak := 0
	for b.Loop() {
		b.StopTimer()
		if s.reset(); c.saved != 0 {
			s.save(want)
		}
		if c.applied {
			s.Exec(testkit.Binary(b), "apply")
		}
		justBefore()
		b.StartTimer()
		start := time.Now()
		r := s.TryExec(argv[0], argv[1:]...)
		times = append(times, time.Since(start))
		b.StopTimer()
		if r.Code == timedOut {
			b.Skipf("stopped after %v", time.Since(start).Round(time.Second))
		} else if r.Code != 0 {
			b.Fatalf("exit %d:\n%s", r.Code, r.Output())
		}
		if got := c.count(s, r); got != want {
			b.Fatalf("dealt with %d patches, want %d", got, want)
		}
		if s.Exists("peak") {
			kilobytes, _ := strconv.Atoi(strings.TrimSpace(s.Read("peak")))
			peak = max(peak, kilobytes)
		}
		b.StartTimer()
	}
	slices.Sort(times)
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(float64(len(s.feed.Requests("/"))), "requests")
	if peak > 0 {
		b.ReportMetric(float64(peak)/1024, "peak-MB")
	}
}
