package npm

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/disk"
)

// search looks for node_modules directories among the project's own files. It
// passes over the projects below, whose installs are theirs.
func (c *crawl) search(dir string) {
	entries, err := c.disk.ReadDir(dir)
	if errors.Is(err, fs.ErrPermission) && !c.leadsToMember(dir) {
		// Such as a database's volume, which this user may not enter.
		problem := diag.New(codes.DirectoryUnsearched, "packages under %s were not looked for: %w", dir, err).
			Fix("make it readable if it holds any")
		c.locked(func() { c.unsearched = append(c.unsearched, problem) })
		return
	}
	if !c.ok(err) {
		return
	}
	if dir != "." && ownsItsInstall(entries) && !c.members().Match(dir) {
		c.locked(func() { c.nested[dir] = true })
		if !c.leadsToMember(dir) {
			return
		}
		entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return e.Name() == nodeModules })
	}
	for _, e := range entries {
		switch name := join(dir, e.Name()); {
		case e.Name() == nodeModules:
			c.add(homeStep, name)
		case !e.IsDir(), c.isStore(name):
		case !holdsNoProject(e.Name()) || c.leadsToMember(name):
			c.add(searchStep, name)
		}
	}
}

func holdsNoProject(name string) bool {
	switch name {
	case "dist", "build", "coverage", "tmp", "temp", "vendor", "__pycache__":
		return true
	}
	return name[0] == '.'
}

// isStore reports whether dir is part of a store or a cache that lies in the
// project, as CI set-ups arrange. Its node_modules directories are no project's.
func (c *crawl) isStore(dir string) bool {
	name := path.Base(dir)
	_, is := inGlobalStore(c.disk, join(dir, nodeModules))
	c.locked(func() { is = is || c.stores[dir] })
	yarnCache := strings.HasPrefix(name, "npm-") && isNumbered(path.Base(path.Dir(dir)))
	bunCache := strings.Contains(name, "@@@")
	return is || yarnCache || bunCache
}

// leadsToMember reports whether a workspace pattern names dir or something
// below it. A member may well be called build, or live under vendor.
func (c *crawl) leadsToMember(dir string) bool {
	depth := strings.Count(dir, "/") + 1
	return slices.ContainsFunc(c.members(), func(pattern string) bool {
		parts := strings.Split(path.Clean(pattern), "/")
		if len(parts) < depth || path.Base(dir)[0] == '.' && parts[depth-1] != path.Base(dir) {
			return false
		}
		matched, _ := path.Match(path.Join(parts[:depth]...), dir)
		return matched
	})
}

// An exitError comes from a program that is installed, and failed.
type exitError interface {
	error
	ExitCode() int
}

// globalRoots asks each package manager where it installs globally.
func (c *crawl) globalRoots() []string {
	if c.project.GlobalPrefix != "" {
		return []string{c.project.GlobalPrefix}
	}
	var roots []string
	for _, q := range []struct{ command, suffix string }{
		{"npm root -g", ""},
		{"pnpm root -g", ""},
		{"yarn global dir", nodeModules},
		{"bun pm bin -g", "../install/global/" + nodeModules},
	} {
		words := strings.Fields(q.command)
		answer, err := c.project.Ask(words[0], words[1:]...)
		// The others fail when they have no global packages, or no such command.
		if _, ran := errors.AsType[exitError](err); ran && words[0] == "npm" {
			c.fail(diag.New(codes.GlobalRootUnknown, "`%s` failed: %w", q.command, err).
				Fix("name the directory with --global-prefix"))
		}
		if answer = answer[strings.LastIndexByte(answer, '\n')+1:]; err == nil && isAbs(answer) {
			roots = append(roots, path.Join(disk.Name(answer), q.suffix))
		}
	}
	return roots
}
