package importer

import (
	"errors"
	"io/fs"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch/unified"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

const yarnLock = "yarn.lock"

// A patchRange is patch:NAME@SOURCE#FILE&FILE::PARAMETERS, read down to the
// registry's release: the source may be another such range.
type patchRange struct {
	name string
	// source is the registry's range, such as npm:1.0.0.
	source string
	// files are the user's, named from the root, in the order of their use.
	files []string
}

func parsePatchRange(text string) (r patchRange, ok bool) {
	rest, ok := strings.CutPrefix(text, "patch:")
	rest, query, _ := strings.Cut(rest, "::")
	descriptor, selector, _ := strings.Cut(rest, "#")
	descriptor, err := url.PathUnescape(descriptor)
	at := strings.IndexByte(descriptor[min(1, len(descriptor)):], '@') + 1
	if !ok || err != nil || at == 0 {
		return r, false
	}
	r = patchRange{name: descriptor[:at], source: descriptor[at+1:]}
	if inner, nested := parsePatchRange(r.source); nested {
		r = inner
	}
	parameters, _ := url.ParseQuery(query) // whatever parses is of use
	_, workspace, _ := strings.Cut(parameters.Get("locator"), "@workspace:")
	selector, _ = url.PathUnescape(selector)
	for file := range strings.SplitSeq(selector, "&") {
		file = file[strings.LastIndexByte(file, '!')+1:] // after flags such as optional!
		fromRoot, rooted := strings.CutPrefix(file, "~/")
		switch {
		case strings.Contains(file, "builtin<"), file == "":
		case rooted:
			r.files = append(r.files, path.Clean(fromRoot))
		default:
			r.files = append(r.files, path.Join(workspace, file))
		}
	}
	return r, true
}

// resolutionsIn returns the name and the reference of each entry's resolution.
func resolutionsIn(lock string) [][]string {
	return regexp.MustCompile(`(?m)^  resolution: "(@?[^@"]+)@([^"]*)"`).FindAllStringSubmatch(lock, -1)
}

// yarn reads the lock, which has each patch that Yarn applies with its release.
func (s *search) yarn() (all []driver.Series, err error) {
	lock, err := splice.Read(s.Disk, yarnLock)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, m := range resolutionsIn(lock) {
		r, ok := parsePatchRange(m[2])
		version, published := strings.CutPrefix(r.source, "npm:")
		if !ok || !published || len(r.files) == 0 {
			continue
		}
		version, _, _ = strings.Cut(version, "::")
		all = append(all, driver.Series{
			Package: ecosystems.NewPackage("npm", r.name, version),
			Setting: byYarn, Dialect: unified.Anywhere, Files: r.files,
		})
	}
	// A patch of a patch has an entry for each.
	return slices.DeleteFunc(slices.Clone(all), func(inner driver.Series) bool {
		return slices.ContainsFunc(all, func(outer driver.Series) bool {
			n := len(inner.Files)
			return outer.Package == inner.Package && len(outer.Files) > n && slices.Equal(outer.Files[:n], inner.Files)
		})
	}), err
}

// retireYarn puts each patched range's source in its place, as if the user had
// never run `yarn patch`.
func retireYarn(d *ecosystems.Draft) error {
	lock, err := splice.Read(d, yarnLock)
	if err != nil {
		return err
	}
	for _, m := range resolutionsIn(lock) {
		if dir, isWorkspace := strings.CutPrefix(m[2], "workspace:"); isWorkspace {
			if err := edit(d, path.Join(dir, manifestName), ecosystems.Before, withoutPatchRanges); err != nil {
				return err
			}
		}
	}
	return edit(d, yarnLock, lockPhase, func(lock string) string {
		entry := regexp.MustCompile(`(?m)\r?\n^"[^\n]*@patch:[^\n]*\n(?: [^\n]*\n)*`)
		lock = entry.ReplaceAllStringFunc(lock, func(text string) string {
			for _, m := range resolutionsIn(text) {
				if r, _ := parsePatchRange(m[2]); len(r.files) > 0 {
					return ""
				}
			}
			return text
		})
		return regexp.MustCompile(`"patch:[^"]*"`).ReplaceAllStringFunc(lock, func(quoted string) string {
			if r, _ := parsePatchRange(strings.Trim(quoted, `"`)); len(r.files) > 0 {
				return `"` + r.source + `"`
			}
			return quoted
		})
	})
}

func withoutPatchRanges(manifest string) string {
	for _, field := range []string{"dependencies", "devDependencies", "optionalDependencies", "resolutions"} {
		for key, value := range jsonedit.Members(jsonedit.Get(manifest, field).Raw) {
			r, _ := parsePatchRange(value.Str)
			if len(r.files) == 0 {
				continue
			}
			plain := strings.TrimPrefix(r.source, "npm:")
			if field != "resolutions" && key != r.name {
				plain = "npm:" + r.name + "@" + plain
			}
			manifest = jsonedit.Set(manifest, jsonedit.Quote(plain), field, key)
		}
	}
	return manifest
}
