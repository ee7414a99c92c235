package golang

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

const (
	goMod  = "go.mod"
	goWork = "go.work"

	agentRoot    = ".socket/go-patches"
	hostedPrefix = "patch.socket.dev/gopatch/"
)

// A modFile is a go.mod or a go.work.
type modFile struct {
	name, text string
	modulePath string
	goVersion  string
	excludes   []*modfile.Exclude
	requires   []*modfile.Require
	uses       []*modfile.Use
	directives []directive // as read
	// byPath has the directives that replace each module, with the planned edits made.
	byPath map[string][]directive
	plan
}

// A directive is one replacement, alone or in a block.
type directive struct {
	*modfile.Replace
	file *modFile
}

// readModFile returns nil if there is no such file.
func readModFile(fsys fs.FS, name string) (*modFile, error) {
	text, err := splice.Read(fsys, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	f := &modFile{name: name}
	return f, f.parse(text)
}

func (f *modFile) parse(text string) error {
	data := []byte(text)
	if strings.HasPrefix(text, splice.BOM) {
		copy(data, "   ") // blanks keep the offsets
	}
	parsed, uses, err := parseEither(f.name, data)
	if err != nil {
		return diag.New(codes.RedirectGolangUnparseable, "%w", err).Fix("mend it or restore it from version control")
	}
	*f = modFile{
		name: f.name, text: text, goVersion: goVersionOf(parsed),
		requires: parsed.Require, excludes: parsed.Exclude, uses: uses,
	}
	if parsed.Module != nil {
		f.modulePath = parsed.Module.Mod.Path
	}
	for _, r := range parsed.Replace {
		f.directives = append(f.directives, directive{r, f})
	}
	f.byPath = index.By(slices.Clone(f.directives), func(r directive) string { return r.Old.Path })
	return nil
}

func parseEither(name string, data []byte) (*modfile.File, []*modfile.Use, error) {
	if path.Base(name) == goMod {
		parsed, err := modfile.Parse(name, data, nil)
		return parsed, nil, err
	}
	work, err := modfile.ParseWork(name, data, nil)
	if err != nil {
		return nil, nil, err
	}
	return &modfile.File{Go: work.Go, Replace: work.Replace}, work.Use, nil
}

func (f *modFile) isWork() bool { return path.Base(f.name) != goMod }

// sumName is the file of checksums that goes with f.
func (f *modFile) sumName() string { return strings.TrimSuffix(f.name, ".mod") + ".sum" }

// resolve returns the name of a directory that f spells as dir.
func (f *modFile) resolve(dir string) string {
	if dir = strings.ReplaceAll(dir, `\`, "/"); path.IsAbs(dir) || strings.Contains(dir, ":") {
		return path.Clean(dir)
	}
	return path.Join(path.Dir(f.name), dir)
}

// dir is the directory that r points at, or "" if it points at a module.
func (r directive) dir() string {
	if r.New.Version != "" {
		return ""
	}
	return r.file.resolve(r.New.Path)
}

// pin returns the mode and the patch of a hosted or vendored directive.
func (r directive) pin() (ecosystems.Origin, string) {
	if uuid := hostedUUID(r.New.Path); uuid != "" {
		return ecosystems.Hosted, uuid
	}
	if uuid := patch.VendoredUUID(r.dir()); uuid != "" {
		return ecosystems.Vendored, uuid
	}
	return ecosystems.Registry, ""
}

func hostedUUID(modulePath string) string {
	rest, ok := strings.CutPrefix(modulePath, hostedPrefix)
	if uuid, _, _ := strings.Cut(rest, "/"); ok && patch.IsUUID(uuid) {
		return uuid
	}
	return ""
}

func (r directive) isAgent() bool { return strings.HasPrefix(r.dir(), agentRoot+"/") }

// isOurs is false for the directives of the workspace's other modules.
func (r directive) isOurs() bool {
	_, uuid := r.pin()
	return path.Dir(r.file.name) == "." && (uuid != "" || r.isAgent()) && r.release().Version != ""
}

// release is what a directive of ours patches. `go mod edit -replace` can drop
// the version from its left side, and then the target tells it.
func (r directive) release() module.Version {
	m := r.Old
	if _, version, ok := strings.Cut(r.dir(), m.Path+"@"); ok && m.Version == "" {
		m.Version = version
	}
	if version, _, ok := strings.Cut(r.New.Version, "-socketpatch."); ok && m.Version == "" {
		m.Version = version
	}
	return m
}

// target is the right side, as vendor/modules.txt spells it.
func (r directive) target() string { return strings.TrimSpace(r.New.Path + " " + r.New.Version) }

func isOurTarget(target string) bool {
	return strings.HasPrefix(target, hostedPrefix) || strings.HasPrefix(target, "./.socket/")
}

func (r directive) covers(m module.Version) bool {
	return r.Old.Path == m.Path && (r.Old.Version == "" || r.Old.Version == m.Version)
}

func spell(m module.Version) string {
	return strings.TrimSpace(modfile.AutoQuote(m.Path) + " " + m.Version)
}

func directiveLine(from, to module.Version) string {
	return "replace " + spell(from) + " => " + spell(to)
}
