package report

import (
	"bytes"
	"errors"
	"path"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	"github.com/fatih/color"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/socketpatch/socket-patch/internal/drivers"
	"github.com/socketpatch/socket-patch/txn"
)

// A FileChange is what a transaction did to one file or link.
type FileChange struct {
	Path   string `json:"path"`
	Action string `json:"action"`
	// Diff is unified, with credentials masked.
	Diff string `json:"diff,omitempty"`
}

// FileChanges lists changes less those of directories, with a diff for each
// path that wanted accepts. With wanted nil, no contents are read.
func FileChanges(changes []txn.Change, wanted func(name string) bool) (files []FileChange, err error) {
	files = []FileChange{}
	for _, c := range changes {
		was := isFile(c.Old)
		is := isFile(c.New)
		file := FileChange{Path: c.Path, Action: "modified"}
		switch {
		case !was && !is:
			continue
		case !was:
			file.Action = "added"
		case !is:
			file.Action = "deleted"
		}
		if wanted != nil && wanted(c.Path) && err == nil {
			file.Diff, err = diff(c)
		}
		files = append(files, file)
	}
	return files, err
}

func isFile(v txn.Version) bool { return v.Exists && !v.Mode.IsDir() }

const maxDiffed = 32 << 20

// diff is empty for a file that is not text, or is too large to be worth reading.
func diff(c txn.Change) (string, error) {
	if max(c.Old.Size, c.New.Size) > maxDiffed {
		return "", nil
	}
	before, err1 := readText(c.Old)
	after, err2 := readText(c.New)
	if err := errors.Join(err1, err2); err != nil || !isText(before) || !isText(after) {
		return "", err
	}
	from := "a/" + c.Path
	to := "b/" + c.Path
	context := udiff.DefaultContextLines
	if !c.Old.Exists {
		from = "/dev/null"
	}
	if !c.New.Exists {
		to = "/dev/null"
	}
	if c.Secret { // the neighbouring lines are where the credentials are
		context = 0
	}
	edits := udiff.Lines(string(before), string(after))
	text, err := udiff.ToUnified(plain(from), plain(to), string(before), edits, context)
	return mask(text, c.Secret || isSettings(c.Path), c.Secret), err
}

// readText decodes a file that a byte order mark shows to be UTF-16.
func readText(v txn.Version) ([]byte, error) {
	data, err := v.Bytes()
	if err != nil {
		return nil, err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return data, err
}

func isText(data []byte) bool { return utf8.Valid(data) && !bytes.Contains(data, []byte{0}) }

func isSettings(name string) bool {
	base := path.Base(name)
	return strings.HasPrefix(base, ".") && strings.Contains(base, "rc") || drivers.All().IsSettings(base)
}

type masks struct{ userinfo, query, registryKey, anyKey, cutUserinfo *regexp.Regexp }

var credentials = sync.OnceValue(func() masks {
	const assigned = `["']?[ \t]*[:= ][ \t]*)\S[^\r\n]*`
	const inQuery = `token|key|secret|password|signature|sig|credential|auth`
	//rules:allow-name these are masked in any file, whichever ecosystem it belongs to
	const registryKeys = `_authToken|_auth|_password|npmAuthToken|npmAuthIdent`
	return masks{
		userinfo:    regexp.MustCompile(`(://)[^/\s"]+@`),
		query:       regexp.MustCompile(`(?i)([?&][\w-]*(?:` + inQuery + `)=)[^&#\s"']+`),
		registryKey: regexp.MustCompile(`(?im)((?:^.|\W)(?:` + registryKeys + `)` + assigned),
		anyKey:      regexp.MustCompile(`(?im)((?:^.|[^a-z\n])(?:token|password|secret|key)` + assigned),
		cutUserinfo: regexp.MustCompile(`(?m)^([-+])[^/\s"]+@`),
	}
})

// mask hides credentials in a diff. Broad patterns would garble source code,
// so they serve only settings files. The history keeps excerpts of a secret
// file, which may begin in the middle of a URL.
func mask(text string, settings, excerpts bool) string {
	m := credentials()
	text = m.userinfo.ReplaceAllString(text, "$1***@")
	text = m.query.ReplaceAllString(text, "$1***")
	text = m.registryKey.ReplaceAllString(text, "$1***")
	if settings {
		text = m.anyKey.ReplaceAllString(text, "$1***")
	}
	if excerpts {
		text = m.cutUserinfo.ReplaceAllString(text, "$1***@")
	}
	return text
}

// HasCredentials reports whether a diff of text would have anything to mask.
func HasCredentials(text string) bool { return mask(text, false, false) != text }

// Diffs writes the diffs that files have.
func (p *Printer) Diffs(files []FileChange) {
	for _, file := range files {
		n := 0
		for line := range strings.Lines(file.Diff) {
			var style []color.Attribute
			n++
			switch {
			case n <= 2:
				style = append(style, color.Bold)
			case line[0] == '@':
				style = append(style, color.FgCyan)
			case line[0] == '+':
				style = append(style, color.FgGreen)
			case line[0] == '-':
				style = append(style, color.FgRed)
			}
			parts := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
			for i, part := range parts {
				parts[i] = plain(part)
			}
			p.result(paint(p.ColorOut, strings.Join(parts, "\t"), style...))
		}
	}
}
