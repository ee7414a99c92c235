package bench

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// A command is timed from a project in a known state, and must deal with every patch.
type command struct {
	name, args string
	saved      int    // patches in the manifest; -1 is all
	first      string // a command that prepares the project
	// count returns how many patches the run has dealt with.
	count func(*site, testkit.Result) int
}

func patched(s *site, _ testkit.Result) int  { return s.patched() }
func restored(s *site, _ testkit.Result) int { return len(s.fixes) - s.patched() }

func field(path string) func(*site, testkit.Result) int {
	return func(_ *site, r testkit.Result) int { return int(r.JSON(path).Int()) }
}

// commands returns those that the reference client has too.
func commands() []command {
	return []command{
		{"apply-noop", "apply --silent", -1, "apply", patched},
		{"apply-1", "apply --json", 1, "", patched},
		{"apply", "apply --json", -1, "", patched},
		{"rollback", "rollback --json", -1, "apply", restored},
		{"scan", "scan --json", 0, "", field("packagesWithPatches")},
		{"scan-agent", "scan --json --mode agent", 0, "", patched},
		{"scan-vendored", "scan --json --mode vendored", 0, "", field("vendor.summary.applied")},
		{"scan-hosted", "scan --json --mode hosted", 0, "", field("redirect.redirected")},
		{"vex", "vex --json --output vex.json --product pkg:generic/app", -1, "apply", field("summary.verified")},
	}
}

func status() command {
	return command{"status", "status --json", -1, "apply", field("summary.verified")}
}

func named(name string) command {
	all := append(commands(), status())
	return all[slices.IndexFunc(all, func(c command) bool { return c.name == name })]
}

func BenchmarkReact(b *testing.B) {
	s := reactSite(b)
	s.compare(b, commands())
	s.compareWithFloor(b)
	// The install has just dirtied some 30,000 files, which no sync may wait for.
	b.Run("apply-after-install/ours", func(b *testing.B) {
		s.time(b, named("apply"), func() { s.Exec("npm", "ci", "--ignore-scripts", "--prefer-offline") }, testkit.Binary(b))
	})
}

func (s *site) flush() { s.Exec("sync") }

func (s *site) compare(b *testing.B, commands []command) {
	for _, c := range commands {
		b.Run(c.name+"/ours", func(b *testing.B) { s.time(b, c, s.flush, testkit.Binary(b)) })
		b.Run(c.name+"/reference", func(b *testing.B) { s.time(b, c, s.flush, testkit.Reference(b)) })
	}
}

// prepare puts the project in the state that c starts from, and returns how many patches await it.
func (s *site) prepare(c command) int {
	want := len(s.fixes)
	if c.saved > 0 {
		want = c.saved
	}
	s.reset()
	if c.saved != 0 {
		s.save(want)
	}
	if c.first != "" {
		s.Run(strings.Fields(c.first)...)
	}
	s.delayFeed()
	return want
}

// time reports the median times and, where GNU time is installed, the peak memory.
func (s *site) time(b *testing.B, c command, justBefore func(), client string) {
	s.T = b
	argv := append([]string{client}, strings.Fields(c.args)...)
	peakFile := filepath.Join(b.TempDir(), "peak")
	if exec.Command("time", "-f", "%M", "true").Run() == nil {
		argv = append([]string{"time", "-f", "%M", "-o", peakFile}, argv...)
	}
	var runs costs
	peak := 0
	for b.Loop() {
		want := s.prepare(c)
		justBefore()
		r := runs.add(s.Project, argv...)
		if got := c.count(s, r); got != want {
			b.Fatalf("dealt with %d patches, want %d:\n%.2000s", got, want, r.Output())
		}
		text, _ := os.ReadFile(peakFile) // there is none without GNU time
		kilobytes, _ := strconv.Atoi(strings.TrimSpace(string(text)))
		peak = max(peak, kilobytes)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(runs.wall), "ms")
	b.ReportMetric(median(runs.cpu), "cpu-ms")
	b.ReportMetric(float64(len(s.feed.Requests("/"))), "requests")
	if peak > 0 {
		b.ReportMetric(float64(peak)/1024, "peak-MB")
	}
}

// costs are the times of some runs, in milliseconds.
type costs struct{ wall, cpu []float64 }

// add runs a program, which must succeed.
func (c *costs) add(p *testkit.Project, argv ...string) testkit.Result {
	r := p.Exec(argv[0], argv[1:]...)
	c.wall = append(c.wall, r.Wall.Seconds()*1000)
	c.cpu = append(c.cpu, r.CPU.Seconds()*1000)
	return r
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
