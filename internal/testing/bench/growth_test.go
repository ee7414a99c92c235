package bench

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// unpinned counts every patch if the project's files are as they were at first.
func unpinned(s *site, _ testkit.Result) int {
	now := testkit.Files{}
	for name := range s.files {
		now[name] = s.Read(name)
	}
	if !maps.Equal(now, s.files) {
		return 0
	}
	return len(s.fixes)
}

// growing returns the commands for a layout, with each way back that it has.
func growing(layout string) []command {
	all := []command{named("apply-noop"), named("apply"), named("rollback"), status(), named("scan")}
	switch layout {
	case "python", "bundler", "composer": // their pins need archives that only BenchmarkPins makes
		return all
	case "go", "bun": // the project gets its own copy of what it patches
		const apply = "apply --unshare --json"
		return []command{
			{"apply-noop", apply, -1, apply, field("summary.skipped")},
			{"apply", apply, -1, "", field("summary.applied")},
			{"rollback", "rollback --json", -1, apply, field("rolledBack")},
			{"status", "status --json", -1, apply, field("summary.verified")},
		}
	}
	const hosted, vendored, native = "scan --mode hosted", "scan --mode vendored", "scan --mode native"
	all = append(all, named("scan-hosted"), named("scan-vendored"),
		command{"rollback-hosted", "rollback --json", 0, hosted, unpinned},
		command{"vendor-revert", "vendor --revert --json", 0, vendored, unpinned},
		command{"vendor-eject", "vendor --json", 0, hosted, field("summary.applied")},
		command{"apply-unpin", "apply --unpin --json", 0, vendored, patched},
	)
	if layout == "pnpm" {
		all = append(all, command{"rollback-native", "rollback --json", 0, native, unpinned})
	}
	return all
}

// BenchmarkGrowth runs whole commands at the usual size, with ten times the
// packages and with ten times the patches. Each format has a BenchmarkPins besides.
func BenchmarkGrowth(b *testing.B) {
	for _, layout := range slices.Sorted(maps.Keys(layouts())) {
		for _, size := range [][2]int{{1300, 50}, {13000, 50}, {1300, 500}} {
			b.Run(fmt.Sprintf("%s-%d-packages-%d-patches", layout, size[0], size[1]), func(b *testing.B) {
				s := generatedSite(b, layout, size[0], size[1])
				for _, c := range growing(layout) {
					b.Run(c.name, func(b *testing.B) { s.time(b, c, s.flush, testkit.Binary(b)) })
				}
			})
		}
	}
}

// BenchmarkRecursive holds status in a repository of 50 projects against status in each.
func BenchmarkRecursive(b *testing.B) {
	const projects = 50
	s := generatedSite(b, "npm", 100, 5)
	s.prepare(status())
	repository := testkit.NewProject(b, nil)
	repository.Exec(testkit.Tool(b, "git"), "init", "--quiet")
	repository.Write(testkit.Files{".gitignore": "node_modules\n"})
	for i := range projects {
		repository.Exec("cp", "-R", s.Dir, fmt.Sprint("app", i))
	}
	var together, apart costs
	for b.Loop() {
		r := together.add(repository, testkit.Binary(b), "status", "--recursive", "--json")
		if got := r.JSON("summary.verified").Int(); got != projects*5 {
			b.Fatalf("verified %d patches:\n%.2000s", got, r.Output())
		}
		var each costs
		for i := range projects {
			each.add(repository, testkit.Binary(b), "status", "--json", "--cwd", fmt.Sprint("app", i))
		}
		apart.wall = append(apart.wall, sum(each.wall))
		apart.cpu = append(apart.cpu, sum(each.cpu))
	}
	reportRatio(b, together, apart, "sum")
}

func sum(values []float64) (total float64) {
	for _, v := range values {
		total += v
	}
	return total
}
