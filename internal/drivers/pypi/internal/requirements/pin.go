package requirements

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pinning"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// A vendored line has no name, so its comment tells people what it stands for.
const tag, transitive = "# socket-patch vendor: ", " (transitive)"

func (l line) appended() bool {
	return strings.Contains(l.comment, tag) && strings.Contains(l.comment, transitive)
}

// Choose adds a line to vendor a package that only others require.
func (l *lock) Choose(pin *ecosystems.Pin, sites []pinning.Site) ([]pinning.Site, *ecosystems.Problem) {
	named := l.Named(pin.Package.Name)
	if i := slices.IndexFunc(sites, func(s pinning.Site) bool { return !patch.IsLocal(s.File) }); i >= 0 {
		return nil, diag.New(codes.PyPIRequirementsOutsideRoot, "%s is pinned in %s, outside the project", pin.Package, sites[i].File).
			Fix("run this in a directory that holds every included file, or use --mode agent")
	}
	switch {
	case len(sites) > 0 || pin.Mode == ecosystems.Hosted:
		return sites, nil
	case len(named) > 0:
		return nil, diag.New(codes.PyPIRequirementNotPinned, "%s does not pin %s to version %s", named[0].Key, pin.Package.Name, pin.Package.Version).
			Fix("write %s==%s there", pin.Package.Name, pin.Package.Version)
	}
	end := pinning.Site{In: l.Files[0], Start: len(trimEOL(l.Files[0].Text))}
	end.File, end.Key = lockfile, lockfile+":eof"
	return []pinning.Site{end}, nil
}

func (l *lock) Pinned(s pinning.Site, pin *ecosystems.Pin) (string, ecosystems.Edit, error) {
	was := strings.TrimLeft(s.Text, "\r\n")
	r := parseLine(was)
	r.Specifier, r.hashes = "", nil
	if l.hashed() {
		r.hashes = []string{pinning.Digest(pin)}
	}
	if pin.Mode == ecosystems.Hosted {
		r.Name, r.URL = cmp.Or(r.Name, pin.Package.Name), pin.Location
		if !l.hashed() {
			r.URL += "#sha256=" + pin.Digests.SHA256
		}
		return r.String(), pinning.TextEdit("redirect_requirements_line", r.Name, was, r.String()), nil
	}

	lead, note := s.Text[:len(s.Text)-len(was)], "  "+tag+pin.Package.Name+"=="+pin.Package.Version
	if was == "" {
		lead, note = splice.EOL(s.In.Text), note+transitive
		if strings.HasSuffix(s.In.Text[:s.Start], `\`) {
			lead += lead // or the last line would swallow this one
		}
	}
	if r.Name, r.URL = "", "./"+pin.Location; !strings.Contains(r.comment, tag) {
		r.comment = note + r.comment
	}
	edit := pinning.TextEdit("requirements_line", s.Key, was, r.String())
	if was != "" {
		edit.Original, _ = json.Marshal(strings.Split(strings.ReplaceAll(was, "\r\n", "\n"), "\n")) // strings always encode
	}
	return lead + r.String(), edit, nil
}

func (*lock) Restored(s pinning.Site, original json.RawMessage) (string, error) {
	r := parseLine(strings.TrimLeft(s.Text, "\r\n"))
	if r.appended() {
		return "", nil
	}
	lines := strings.Split(strings.ReplaceAll(pinning.Text(original), "\r\n", "\n"), "\n")
	_ = json.Unmarshal(original, &lines) // a vendored original is a list of lines
	text := strings.Join(lines, splice.EOL(s.In.Text))
	was := parseLine(text)

	r.comment = cmp.Or(untagged(r.comment), was.comment)
	r.Name, r.URL, r.hashes = cmp.Or(was.Name, s.Package.Name), was.URL, was.hashes
	if r.Specifier = was.Specifier; text == "" {
		r.Specifier = "==" + s.Package.Version
	}
	if r.String() == was.String() {
		return text, nil
	}
	return r.String(), nil // someone has changed the marker, the extras or the comment
}

// untagged returns the part of a comment that is the user's.
func untagged(comment string) string {
	before, after, _ := strings.Cut(comment, tag)
	after = strings.TrimLeftFunc(after, func(r rune) bool { return r != ' ' && r != '\t' })
	if before != comment {
		comment = strings.TrimRight(before, " \t") + after
	}
	if strings.TrimSpace(comment) != "" && !isComment(comment) {
		return "  #" + comment
	}
	return comment
}
