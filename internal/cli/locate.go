package cli

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/state/manifest"
	"github.com/socketpatch/socket-patch/internal/survey"
)

// locate finds the project, once, and sets a.project.
func (a *app) locate(ctx context.Context) (err error) {
	if a.project != nil {
		return nil
	}
	if a.start, err = filepath.Abs(a.cwd); err == nil {
		a.start, err = filepath.EvalSymlinks(a.start)
	}
	if err != nil {
		return diag.New(codes.InvalidArgs, "find the project: %w", err).Fix("check --cwd")
	}
	root := a.findRoot()
	manifest := a.manifestPath
	if !filepath.IsAbs(manifest) {
		manifest = filepath.Join(root, manifest)
	}
	if inside, err := filepath.Rel(root, manifest); err == nil && filepath.IsLocal(inside) {
		manifest = inside
	}
	env := ecosystems.Project{Root: filepath.ToSlash(root), Global: a.global || a.globalPrefix != "", Getenv: a.Getenv}
	if a.globalPrefix != "" {
		prefix, err := filepath.Abs(a.globalPrefix)
		if err != nil {
			return err
		}
		env.GlobalPrefix = filepath.ToSlash(prefix)
	}
	env.Ask = asker(ctx, root)
	a.project = &survey.Project{
		Env: env, Drivers: drivers.All(), Only: a.only,
		ManifestPath: filepath.ToSlash(filepath.Clean(manifest)), Service: a.api, Now: time.Now,
	}
	return nil
}

// findRoot goes from a workspace member that has no patches of its own to the
// root, which has the lockfile and the install.
func (a *app) findRoot() string {
	if a.global || a.globalPrefix != "" || a.manifestPath != manifest.DefaultPath || hasAny(a.start, manifest.DefaultPath, patch.VendorRoot, journalDir) {
		return a.start
	}
	// The members' hooks run all at once, and the root has a hook of its own.
	if event := a.Getenv("npm_lifecycle_event"); event == "postinstall" || event == "dependencies" {
		return a.start
	}
	if root := workspaceRoot(a.start); root != "" {
		a.printer.Note("Working in %s, the root of this workspace.", root)
		return root
	}
	if hasAny(a.start, "package.json", "pyproject.toml", "requirements.txt", "Pipfile", "go.mod", "Cargo.toml") {
		return a.start
	}
	for dir := a.start; !hasAny(dir, ".git") && dir != filepath.Dir(dir); {
		if dir = filepath.Dir(dir); hasAny(dir, manifest.DefaultPath, patch.VendorRoot) {
			a.printer.Warn("this directory has no patches, but %s has; if that is the project, name it with --cwd", dir)
			break
		}
	}
	return a.start
}

// lacks reports whether the project surely has nothing at name.
func (a *app) lacks(name string) bool {
	_, err := os.Lstat(filepath.Join(a.project.Env.Root, name))
	return errors.Is(err, fs.ErrNotExist)
}

func hasAny(dir string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	})
}

// asker runs each distinct query once: a package manager is slow to start.
func asker(ctx context.Context, dir string) func(string, ...string) (string, error) {
	var answers sync.Map
	return func(program string, args ...string) (string, error) {
		answer, _ := answers.LoadOrStore(program+"\x00"+strings.Join(args, "\x00"), sync.OnceValues(func() (string, error) {
			ctx, cancel := context.WithTimeout(ctx, time.Minute)
			defer cancel()
			cmd := exec.CommandContext(ctx, program, args...)
			cmd.Dir = dir
			out, err := cmd.Output()
			return strings.TrimSpace(string(out)), err
		}))
		return answer.(func() (string, error))()
	}
}

// workspaceRoot returns the root of the workspace that has dir for a member, or "".
// A directory with a lockfile is a project of its own, whatever lies above.
func workspaceRoot(dir string) string {
	all := drivers.All()
	for _, d := range all {
		if hasAny(dir, d.Files.Locks...) {
			return ""
		}
	}
	for root := filepath.Dir(dir); root != filepath.Dir(root); root = filepath.Dir(root) {
		member, _ := filepath.Rel(root, dir) // dir is below root
		for _, d := range all {
			if d.Members == nil || !hasAny(dir, d.Files.Manifests...) {
				continue
			}
			if d.Members(os.DirFS(root)).Match(filepath.ToSlash(member)) {
				return root
			}
		}
	}
	return ""
}
