package testkit

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/socketpatch/socket-patch/internal/driver/dockerfile"
)

// Recipe returns the first block of code under a heading of docs/deploying.md.
func Recipe(t testing.TB, heading string) string {
	t.Helper()
	module, err := exec.Command("go", "env", "GOMOD").Output()
	check(t, err)
	page, err := os.ReadFile(filepath.Join(filepath.Dir(string(module)), "docs", "deploying.md"))
	check(t, err)
	_, section, found := strings.Cut(string(page), "# "+heading+"\n")
	blocks := strings.Split(section, "```")
	if !found || len(blocks) < 3 {
		t.Fatalf("the manual has no recipe under %q", heading)
	}
	_, code, _ := strings.Cut(blocks[1], "\n")
	return code
}

// Build replays a Dockerfile with the project as its context. Each stage is an
// empty directory that stands for /app. It returns the last stage that it came
// to, and the result of the last RUN, having stopped if that failed.
func (p *Project) Build(text string) (stage *Project, last Result) {
	p.T.Helper()
	stages := map[string]*Project{"": p}
	for _, step := range dockerfile.All(fstest.MapFS{"Dockerfile": {Data: []byte(text)}})[0].Steps {
		end := len(step.Words) - 1
		switch step.Verb {
		case "FROM":
			stage = NewProject(p.T, nil)
			stage.Env = p.Env
			stages["--from="+step.Words[end]] = stage
		case "COPY":
			from := stages[strings.Join(step.Flags, "")]
			for _, source := range step.Words[:end] {
				stage.copyFrom(from, strings.TrimPrefix(source, "/app/"), step.Words[end])
			}
		case "RUN":
			last = stage.TryExec("sh", "-c", strings.Join(step.Words, " "))
			if last.Code != 0 {
				return stage, last
			}
		}
	}
	return stage, last
}

// copyFrom copies as COPY does. Of a build's context it takes no install, as
// if a .dockerignore said so.
func (p *Project) copyFrom(from *Project, pattern, destination string) {
	p.T.Helper()
	sources, err := filepath.Glob(from.Path(pattern))
	check(p.T, err)
	for _, source := range sources {
		check(p.T, filepath.WalkDir(source, func(name string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			inside, _ := filepath.Rel(source, name)
			if name == source && !entry.IsDir() {
				inside = entry.Name()
			}
			if pattern == "." && (entry.Name() == "node_modules" || entry.Name() == ".venv") {
				return fs.SkipDir
			}
			return copyEntry(name, filepath.Join(p.Path(destination), inside), entry)
		}))
	}
}

func copyEntry(source, target string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	if entry.IsDir() {
		return os.MkdirAll(target, 0o755)
	}
	if link, err := os.Readlink(source); err == nil {
		return os.Symlink(link, target)
	}
	data, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	return os.WriteFile(target, data, info.Mode().Perm())
}
