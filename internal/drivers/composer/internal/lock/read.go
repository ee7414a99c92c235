package lock

import (
	"errors"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/drivers/composer/internal/config"
	"github.com/socketpatch/socket-patch/internal/drivers/composer/internal/release"
	"github.com/socketpatch/socket-patch/internal/drivers/internal/pinning"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/conflict"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// Find lists a project's locks. Besides the usual one, it may have others for
// the COMPOSER variable to choose, each beside its manifest.
func Find(p ecosystems.Project) []string {
	return slices.DeleteFunc(lockNames(p), func(name string) bool { return !exists(p.Disk, name) })
}

// lockNames are those of the locks that the project has, or that an install would write.
func lockNames(p ecosystems.Project) []string {
	names := []string{config.Lock, config.LockOf(config.ManifestName(p))}
	others, _ := fs.Glob(p.Disk, "composer?*.lock") // the pattern is well formed
	for _, name := range others {
		if exists(p.Disk, manifestOf(name)) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !patch.IsLocal(name) })
}

func manifestOf(lock string) string { return strings.TrimSuffix(lock, ".lock") + ".json" }

func exists(fsys fs.FS, name string) bool {
	_, err := fs.Stat(fsys, name)
	return !errors.Is(err, fs.ErrNotExist)
}

// readOptional returns "" if there is no such file.
func readOptional(fsys fs.FS, name string) (string, error) {
	if !exists(fsys, name) {
		return "", nil
	}
	text, err := jsonedit.Read(fsys, name)
	if errors.As(err, new(*conflict.Error)) {
		err = diag.New("", "%w", diag.Bare(err)).
			Fix("run `socket-patch fix` if it is over patches alone, or else resolve the merge")
	}
	return text, err
}

// An editor is a project's locks, parsed.
type editor struct {
	pinning.Lock
	// manifests has the text of each lock's manifest, or "".
	manifests map[string]string
}

func load(p ecosystems.Project) (pinning.Editor, error) {
	e := &editor{manifests: map[string]string{}}
	for _, name := range Find(p) {
		text, err := readOptional(p.Disk, name)
		if err != nil {
			return nil, err
		}
		if !jsonedit.Get(text, "packages").IsArray() {
			return nil, diag.New("", `%s has no list of "packages"`, name).
				Fix("restore it from version control, or run `composer update`")
		}
		e.manifests[name], err = readOptional(p.Disk, manifestOf(name))
		if err != nil {
			return nil, err
		}
		e.add(&pinning.File{Name: name, Text: text}, patchedByPlugin(p.Disk, e.manifests[name]))
	}
	return e, nil
}

func (e *editor) add(file *pinning.File, selfPatched map[string]bool) {
	e.Files = append(e.Files, file)
	manifest := e.manifests[file.Name]
	forks, defined := forksIn(manifest), definitionsIn(manifest)
	for section, entry := range Entries(file.Text) {
		s := pinning.Site{In: file, Start: entry.Index, Text: entry.Raw, Entry: Describe(entry)}
		s.File = file.Name
		s.Key = section + ":" + s.Package.Name
		s.SelfPatched = selfPatched[s.Package.Name]
		s.DigestOptional = s.Origin == ecosystems.Vendored
		if s.Origin == ecosystems.Registry && forks.supply(entry) {
			s.Origin = ecosystems.Foreign
		}
		if s.Ours() {
			s.Stale = whyStale(s, defined[release.Canonical(s.Package)])
		}
		e.Sites = append(e.Sites, s)
	}
}

// patchedByPlugin returns the packages that composer-patches applies the user's diffs to.
func patchedByPlugin(fsys fs.FS, manifest string) map[string]bool {
	extra := jsonedit.Get(manifest, "extra")
	lists := []string{extra.Raw}
	for _, name := range []string{extra.Get("patches-file").Str, "patches.lock.json"} {
		if name != "" {
			text, _ := jsonedit.Read(fsys, path.Clean(name)) // then the plugin has no list either
			lists = append(lists, text)
		}
	}
	names := map[string]bool{}
	for _, list := range lists {
		for name := range jsonedit.Get(list, "patches").Map() {
			names[strings.ToLower(name)] = true
		}
	}
	return names
}

// Entries yields each package of a lock with its section. Its Index is an offset in text.
func Entries(text string) iter.Seq2[string, gjson.Result] {
	return func(yield func(string, gjson.Result) bool) {
		for _, section := range []string{"packages", "packages-dev"} {
			for _, entry := range jsonedit.Get(text, section).ForEach {
				if entry.IsObject() && !yield(section, entry) {
					return
				}
			}
		}
	}
}

// Describe says where a package gets its bytes, given its entry in a lock or in installed.json.
func Describe(entry gjson.Result) ecosystems.Entry {
	dist := entry.Get("dist")
	e := ecosystems.Entry{
		Package:   release.Of(entry),
		Location:  dist.Get("url").Str,
		Integrity: patch.SHA1Integrity(dist.Get("shasum").Str),
	}
	e.Origin, e.UUID = patchOf(dist.Get("type").Str, e.Location)
	if dist.Get("type").Str == "path" {
		e.Location = path.Clean(e.Location)
		e.Integrity = ""
	}
	return e
}

func patchOf(distType, url string) (origin ecosystems.Origin, uuid string) {
	if distType == "path" {
		if uuid := patch.VendoredUUID(path.Clean(url)); uuid != "" {
			return ecosystems.Vendored, uuid
		}
		return ecosystems.Local, ""
	}
	if uuid := patch.HostedUUID(url); uuid != "" {
		return ecosystems.Hosted, uuid
	}
	return ecosystems.Registry, ""
}

// whyStale says how Composer could get round a pin, or returns "". definition is
// the one that the manifest has for the release, if any.
func whyStale(s pinning.Site, definition gjson.Result) string {
	entry := gjson.Parse(s.Text)
	dist := entry.Get("dist")
	switch {
	case entry.Get("source").IsObject():
		return s.File + " still names its source, from which Composer may install the flawed code"
	case len(dist.Get("mirrors").Array()) > 0:
		return s.File + " still names mirrors, from which Composer may install the flawed code"
	case !strings.EqualFold(dist.Get("reference").Str, s.UUID):
		return "its reference in " + s.File + " is not the patch's, so Composer keeps a flawed install"
	case dist.Get("type").Str != distType(s.Origin), s.Origin == ecosystems.Hosted && s.Integrity == "":
		return s.File + " lacks the type or the sha1 of its archive"
	case s.Origin == ecosystems.Vendored && entry.Get("transport-options.symlink").Type != gjson.False:
		return s.File + " lets Composer link to the vendored files, and drop the pin at any update"
	case definition.Exists() && Describe(definition).Location != s.Location:
		return manifestOf(s.File) + " pins it elsewhere than " + s.File + " does"
	}
	return ""
}

func distType(mode ecosystems.Origin) string {
	if mode == ecosystems.Vendored {
		return "path"
	}
	return "zip"
}
