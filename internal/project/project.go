// Package project finds and opens a repository's projects.
//
// A project has its own lock, its own .socket and one transaction for each
// command. A workspace is one project. Whoever writes a project's files holds
// that project's lock, and no run holds two locks at once.
package project

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/disk"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/txn"
)

// What every project keeps for itself.
const (
	StateDir   = ".socket"
	JournalDir = StateDir + "/txn"
	// LockName is shared with the reference client.
	LockName = "apply.lock"
)

const maxFileSize = 256 << 20

// Settings are what the projects of one run have in common.
type Settings struct {
	Drivers driver.Set
	// Only limits the run to these purl types, if it has any.
	Only []string
	// ManifestPath is absolute, or named from each project's root.
	ManifestPath string
	Global       bool
	// GlobalPrefix is absolute, or empty.
	GlobalPrefix string
	Service      survey.Service
	Getenv       func(string) string
	LockTimeout  time.Duration
	// Trust lets the journal and the history write outside the project.
	Trust bool
	// MayBuild lets drivers run the project's build tool, and Offline keeps that off the network.
	MayBuild, Offline bool
}

// A Project is a directory that commands observe and change.
type Project struct {
	*survey.Project
	lockTimeout time.Duration
	trust       bool
}

// New returns the project whose root is a real, absolute path. It does no I/O.
func New(ctx context.Context, root string, s Settings) *Project {
	manifest := s.ManifestPath
	if !filepath.IsAbs(manifest) {
		manifest = filepath.Join(root, manifest)
	}
	if inside, err := filepath.Rel(root, manifest); err == nil && filepath.IsLocal(inside) {
		manifest = inside
	}
	observed := &survey.Project{
		Env: ecosystems.Project{
			Root:         disk.Name(root),
			Global:       s.Global,
			GlobalPrefix: disk.Name(s.GlobalPrefix),
			Getenv:       s.Getenv,
			Ask:          asker(ctx, root),
		},
		Drivers:      s.Drivers,
		Only:         s.Only,
		ManifestPath: disk.Name(filepath.Clean(manifest)),
		Service:      s.Service,
		Now:          time.Now,
	}
	if s.MayBuild {
		observed.Tool = driver.Runner{Run: runner(ctx, root), Offline: s.Offline}
	}
	return &Project{Project: observed, lockTimeout: s.LockTimeout, trust: s.Trust}
}

// Open opens the project's store and, unless it is read-only, locks it and recovers.
func (p *Project) Open(ctx context.Context, opts txn.Options) (*txn.Store, error) {
	opts.Dir = JournalDir
	opts.Trust = p.trust
	opts.MaxFileSize = maxFileSize
	opts.LockTimeout = p.lockTimeout
	// The reference client locks beside the manifest, wherever that is.
	opts.Locks = slices.Compact([]string{path.Join(StateDir, LockName), path.Join(path.Dir(p.ManifestPath), LockName)})
	store, err := txn.Open(ctx, p.Env.Root, opts)
	if err != nil {
		return nil, err
	}
	p.Env.Disk = store.Disk()
	return store, nil
}

// Leave makes the project pass over some purl types, as if it had no driver for them.
func (p *Project) Leave(types []string) {
	p.Drivers = slices.DeleteFunc(slices.Clone(p.Drivers), func(d *driver.Driver) bool {
		return slices.Contains(types, d.Type())
	})
}

// Lacks reports whether the project surely has nothing at name.
func (p *Project) Lacks(name string) bool {
	_, err := os.Lstat(filepath.Join(p.Env.Root, name))
	return errors.Is(err, fs.ErrNotExist)
}

// asker runs each distinct query once: a package manager is slow to start.
func asker(ctx context.Context, dir string) func(string, ...string) (string, error) {
	var answers sync.Map
	return func(program string, args ...string) (string, error) {
		query := program + "\x00" + strings.Join(args, "\x00")
		answer, _ := answers.LoadOrStore(query, sync.OnceValues(func() (string, error) {
			out, err := output(ctx, dir, program, args...)
			return strings.TrimSpace(out), err
		}))
		return answer.(func() (string, error))()
	}
}

func runner(ctx context.Context, dir string) func(string, ...string) (string, error) {
	return func(program string, args ...string) (string, error) {
		cmd := exec.CommandContext(ctx, program, args...)
		cmd.Dir = dir
		cmd.WaitDelay = 5 * time.Second // a process that the tool has started may keep its output open
		out, err := cmd.CombinedOutput()
		if errors.Is(err, exec.ErrWaitDelay) {
			err = nil
		}
		return string(out), err
	}
}

func output(ctx context.Context, dir, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = dir
	out, err := cmd.Output()
	return string(out), err
}
