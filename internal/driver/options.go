package driver

import (
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// OptionsPath is where a project remembers the files that options have named.
const OptionsPath = ".socket/options.json"

// An Option is a flag that a driver declares. The command line hands its value
// on as the variable that stands in for it.
type Option struct {
	Name, Usage string
	// NamesFiles is set for a list of the project's files, which a change to
	// the project remembers for later runs. Any other option is a switch.
	NamesFiles bool
}

// Variable is the name of the option in the environment.
func (o Option) Variable() string {
	return "SOCKET_" + strings.ToUpper(strings.ReplaceAll(o.Name, "-", "_"))
}

// On reports whether a switch is set.
func (o Option) On(p ecosystems.Project) bool { return p.Getenv(o.Variable()) == "true" }

// Given returns the files that this run names, from the project's root.
func (o Option) Given(p ecosystems.Project) (names []string) {
	for name := range strings.SplitSeq(p.Getenv(o.Variable()), ",") {
		if name != "" {
			names = append(names, strings.TrimPrefix(path.Clean(filepath.ToSlash(name)), p.Root+"/"))
		}
	}
	return names
}

// Remembered returns the files that earlier runs named and that still exist.
func (o Option) Remembered(fsys fs.FS) ([]string, error) {
	stored, err := readOptions(fsys)
	return existing(fsys, stored.Files[o.Name]), err
}

// Remember returns the text of OptionsPath with the given files added, or "" if it has them all.
func (o Option) Remember(p ecosystems.Project) (string, error) {
	given := slices.DeleteFunc(existing(p.Disk, o.Given(p)), func(name string) bool { return !filepath.IsLocal(name) })
	if len(given) == 0 {
		return "", nil
	}
	stored, err := readOptions(p.Disk)
	all := slices.Compact(slices.Sorted(slices.Values(append(given, stored.Files[o.Name]...))))
	if err != nil || slices.Equal(all, stored.Files[o.Name]) {
		return "", err
	}
	if stored.Files == nil {
		stored.Files = map[string][]string{}
	}
	stored.Files[o.Name] = all
	return jsonedit.Encode(stored)
}

func existing(fsys fs.FS, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, err := fs.Stat(fsys, name)
		return errors.Is(err, fs.ErrNotExist)
	})
}

type storedOptions struct {
	Version int                 `json:"version"`
	Files   map[string][]string `json:"files"`
}

func readOptions(fsys fs.FS) (storedOptions, error) {
	const version = 1
	stored := storedOptions{Version: version}
	text, err := jsonedit.Read(fsys, OptionsPath)
	if errors.Is(err, fs.ErrNotExist) {
		return stored, nil
	}
	if err == nil {
		err = json.Unmarshal([]byte(strings.TrimPrefix(text, splice.BOM)), &stored)
	}
	if stored.Version > version {
		return stored, diag.New(codes.OptionsUnreadable, "%s has version %d, and this program knows only %d",
			OptionsPath, stored.Version, version).Fix("update socket-patch")
	}
	if err != nil {
		return stored, diag.New(codes.OptionsUnreadable, "%s cannot be read: %w", OptionsPath, err).
			Fix("mend it, or delete it and name the files again")
	}
	return stored, nil
}
