package histories

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// A Registry serves fixed answers on loopback.
type Registry struct {
	T       testing.TB
	URL     string
	answers sync.Map
}

// Put sets the answer for a path.
func (r *Registry) Put(path string, answer []byte) { r.answers.Store(path, answer) }

func (r *Registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	answer, ok := r.answers.Load(request.URL.Path)
	if !ok {
		http.NotFound(w, request)
		return
	}
	w.Header().Set("Cache-Control", "no-store") // later releases must be seen at once
	http.ServeContent(w, request, "", time.Time{}, bytes.NewReader(answer.([]byte)))
}

// A Project is a directory in which each command is written down.
type Project struct {
	*testkit.Project
	transcript *strings.Builder
}

// Do runs a program, and returns an error unless it succeeds.
func (p *Project) Do(program string, args ...string) error {
	_, err := p.Output(program, args...)
	return err
}

// Output is Do that returns what the program printed.
func (p *Project) Output(program string, args ...string) (string, error) {
	r := p.try(program, args...)
	if r.Code != 0 {
		return r.Output(), fmt.Errorf("%s exited with %d", commandLine(program, args), r.Code)
	}
	return r.Output(), nil
}

func (p *Project) try(program string, args ...string) testkit.Result {
	r := p.TryExec(program, args...)
	fmt.Fprintf(p.transcript, "$ %s    # exit %d\n%s", commandLine(program, args), r.Code, r.Output())
	return r
}

func commandLine(program string, args []string) string {
	words := append([]string{program}, args...)
	for i, word := range words {
		if filepath.IsAbs(word) {
			words[i] = filepath.Base(word)
		}
	}
	return strings.Join(words, " ")
}

func (p *Project) git(args ...string) string {
	return strings.TrimSpace(p.Exec("git", args...).Stdout)
}

// A lab is what one package manager's histories share. They run one after another.
type lab struct {
	Manager
	owner    *testing.T // outlives each history
	feed     *testkit.Feed
	registry *Registry
	cache    string
	uuids    map[string]string // of the service's patches, by package name
	ownDiff  string            // the path of the user's own patch
	starts   map[string]string // installed projects, by name
	counts   counts

	// installed and loaded are the clean installs so far, by the digest of their files.
	installed map[string]install
	loaded    map[string]outcome
}

func newLab(t *testing.T, m Manager) *lab {
	testkit.Tool(t, "git")
	l := &lab{
		Manager: m, owner: t, feed: testkit.NewFeed(t), registry: &Registry{T: t}, cache: t.TempDir(),
		uuids: map[string]string{}, starts: map[string]string{},
		installed: map[string]install{}, loaded: map[string]outcome{},
	}
	server := httptest.NewServer(l.registry)
	t.Cleanup(server.Close)
	l.registry.URL = server.URL

	m.Steps.Publish(l.registry, slices.DeleteFunc(catalog(), func(r Release) bool { return !r.isEarly() }))
	for name, asks := range starts() {
		l.starts[name] = l.begin(t, asks)
	}
	m.Steps.Publish(l.registry, catalog())
	for _, r := range catalog() {
		if r.offered {
			l.offer(t, r)
		}
	}
	l.writeOwnDiff(t)
	return l
}

func (l *lab) newProject(t *testing.T, cache string, transcript *strings.Builder) *Project {
	p := testkit.NewProject(t, l.feed).With(l.Steps.Env(l.registry.URL, cache)...).With(
		"GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
	)
	return &Project{Project: p, transcript: transcript}
}

// begin installs and commits a starting project, and returns its directory.
func (l *lab) begin(t *testing.T, asks Asks) string {
	p := l.newProject(t, l.cache, &strings.Builder{})
	l.Steps.Begin(p, asks)
	if err := l.Steps.Install(p); err != nil {
		t.Fatalf("%v\n%s", err, p.transcript)
	}
	p.git("init", "--quiet", "--template=", "--initial-branch=main")
	p.git("add", "--all")
	p.git("commit", "--quiet", "--message=start")
	p.git("branch", "side")
	return p.Dir
}

// mend returns a release's files, and those of them that a patch changes.
func (l *lab) mend(r Release) (published, changes testkit.Files) {
	published = l.Steps.Source(r)
	r.state = patched
	changes = l.Steps.Source(r)
	maps.DeleteFunc(changes, func(name, text string) bool { return published[name] == text })
	return published, changes
}

func (l *lab) offer(t *testing.T, r Release) {
	published, changes := l.mend(r)
	fix := testkit.MakePatch(t, l.Steps.PURL(r.Name, r.Version), published, changes)
	l.Steps.Offer(l.registry, r, fix)
	l.feed.Add(fix)
	l.uuids[r.Name] = fix.UUID
}

func (l *lab) writeOwnDiff(t *testing.T) {
	published, changes := l.mend(releaseOf(ownPackage + "@1.0.0"))
	elsewhere := testkit.NewProject(t, nil)
	for name, text := range changes {
		elsewhere.Write(testkit.Files{"own.diff": udiff.Unified("a/"+name, "b/"+name, published[name], text)})
	}
	l.ownDiff = elsewhere.Path("own.diff")
}
