package npm

import (
	"io/fs"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/socketpatch/socket-patch/txn"
)

// copyEntry gives the project a store entry, unless it has it. The files are
// real copies, since Node resolves dependencies from a file's real path.
func (s *switchover) copyEntry(entry globalEntry) error {
	private := entry.private(entry.dir)
	if s.Entries[private] != "" {
		return nil
	}
	s.Entries[private] = entry.dir
	if err := s.draft.RemoveAll(private, in(txn.Add)...); err != nil {
		return err
	}
	return s.copyTree(entry.dir, private, "", txn.Add)
}

// refresh gives a private package the store's files again, and leaves the
// packages that it bundles alone. A path keeps the earliest phase it is given,
// so this is late: the same draft may yet delete the package.
func (s *switchover) refresh(original, private string) error {
	entries, err := s.draft.ReadDir(private)
	for _, e := range entries {
		if err == nil && e.Name() != nodeModules {
			err = s.draft.RemoveAll(join(private, e.Name()), in(txn.Clean)...)
		}
	}
	if err != nil {
		return err
	}
	return s.copyTree(original, private, join(original, nodeModules), txn.Clean)
}

func (s *switchover) copyTree(from, to, skip string, phase txn.Phase) error {
	return fs.WalkDir(s.disk, from, func(name string, e fs.DirEntry, err error) error {
		private := to + strings.TrimPrefix(name, from)
		switch {
		case err != nil:
			return err
		case name == skip && e.IsDir():
			return fs.SkipDir
		case e.IsDir():
			return s.draft.MkdirAll(private, in(phase)...)
		case isLink(e.Type()):
			return s.copyLink(name, private, from, phase)
		}
		return s.copyFile(name, private, phase)
	})
}

func (s *switchover) copyLink(name, private, tree string, phase txn.Phase) error {
	text, err := s.disk.ReadLink(name)
	if err != nil {
		return err
	}
	if target := s.from(path.Dir(name), text); !within(target, tree) {
		text = s.linkText(private, target)
	}
	return s.draft.Symlink(text, private, in(phase)...)
}

func (s *switchover) copyFile(name, private string, phase txn.Phase) error {
	info, err := s.disk.Stat(name)
	if err != nil {
		return err
	}
	data, err := s.disk.ReadFile(name)
	if err != nil {
		return err
	}
	return s.draft.WriteFile(private, data, append(in(phase), txn.Perm(info.Mode()|0o200))...)
}

// linkText is relative within the project, so that the project can be moved.
// On Windows only an absolute link, which becomes a junction, needs no privilege.
func (s *switchover) linkText(link, target string) string {
	if isAbs(target) || runtime.GOOS == "windows" {
		return s.abs(target)
	}
	return s.relative(path.Dir(link), target)
}

func (s *switchover) relative(dir, target string) string {
	text, err := filepath.Rel(s.abs(dir), s.abs(target))
	if err != nil { // another volume
		return s.abs(target)
	}
	return filepath.ToSlash(text)
}

// repointCommands follows a switched link in the .bin beside it. pnpm writes
// scripts there that name a package's real directory, with either slash.
func (s *switchover) repointCommands(link, from, to string) error {
	modules, _ := installedAs(link)
	bin := path.Join(modules, ".bin")
	scripts, err := s.disk.ReadDir(bin)
	if absent(err) {
		return nil
	} else if err != nil {
		return err
	}
	from, to = s.relative(bin, from)+"/", s.relative(bin, to)+"/"
	swap := strings.NewReplacer(from, to, strings.ReplaceAll(from, "/", `\`), strings.ReplaceAll(to, "/", `\`))
	for _, script := range scripts {
		if !script.Type().IsRegular() {
			continue
		}
		name := join(bin, script.Name())
		text, err := s.draft.ReadFile(name)
		if err == nil {
			err = s.draft.WriteFile(name, []byte(swap.Replace(string(text))), in(txn.Switch)...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
