package pinning

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

// Pyproject is the project's own description.
const Pyproject = "pyproject.toml"

// ReadTOML reads a lock with one [[package]] section for each entry, which
// describe completes.
func (l *Lock) ReadTOML(fsys fs.FS, name string, describe func(*Site, *tomledit.Node)) (*tomledit.Doc, error) {
	doc, err := tomledit.Read(fsys, name)
	if err != nil {
		return nil, err
	}
	file := &File{Name: name, Text: doc.Text}
	l.Files = append(l.Files, file)
	for _, n := range doc.Get("package").Items() {
		if n.Raw() != "" || n.Kind != tomledit.Table {
			return nil, fmt.Errorf("%s does not list its packages as [[package]] sections; write it again with its tool", name)
		}
		s := Site{In: file, Start: n.Start, Text: doc.Text[n.Start:n.End]}
		s.Package, s.File = pep.Package(n.Str("name"), n.Str("version")), name
		s.Key = s.Package.Name
		describe(&s, n)
		l.Sites = append(l.Sites, s)
	}
	return doc, nil
}

// A Section is the text of one [[package]], being changed.
type Section struct{ *tomledit.Doc }

// Open parses a site's text. Errors wait in Err.
func Open(file, text string) Section {
	doc, err := tomledit.Parse(file, text)
	if err != nil {
		doc = &tomledit.Doc{Err: err}
	}
	return Section{doc}
}

// At returns the path of a field of the package.
func At(field ...string) []string { return append([]string{"package", "0"}, field...) }

// SetFiles makes the pin the only archive, as Poetry and PDM list them.
func (s Section) SetFiles(pin *ecosystems.Pin) {
	file := tomledit.Quote(pep.Filename(pin.Location))
	s.Set("[\n    {file = "+file+", hash = "+tomledit.Quote(Digest(pin))+"},\n]", At("files")...)
}

// Edit returns the result of an Editor's Pinned, for a tool that records the
// whole section.
func (s Section) Edit(tool string, was Site, pin *ecosystems.Pin) (string, ecosystems.Edit, error) {
	kind := tool + "_lock_package"
	if pin.Mode == ecosystems.Hosted {
		kind = "redirect_" + kind
	}
	return s.Text, TextEdit(kind, was.Key, was.Text, s.Text), s.Err
}

// Restore gives fields the values that they have in the section original, and
// deletes those that it lacks.
func (s Section) Restore(original string, fields ...string) (string, error) {
	was := Open("the ledger's record of "+s.Name, original)
	for _, field := range fields {
		if was.Get(At(field)...).Raw() == "" {
			s.Delete(At(field)...)
		}
	}
	after := ""
	for _, n := range was.Get(At()...).Items() {
		switch {
		case !slices.Contains(fields, n.Key):
		case n.Raw() != "":
			s.Insert(n.Raw(), after, At(n.Key)...)
		default:
			for _, member := range n.Items() {
				s.Set(member.Raw(), At(n.Key, member.Key)...)
			}
		}
		after = n.Key
	}
	return s.Text, errors.Join(was.Err, s.Err)
}

// NoFiles stands in for an original that no ledger holds.
const NoFiles = "[[package]]\nfiles = []"

// DepClass says whether the project itself asks for a package. The ledger
// needs the answer and nothing depends on it, so project may be nil.
func DepClass(project *tomledit.Doc, name string) string {
	if project != nil && mentions(project.Node, name, false) {
		return "direct"
	}
	return "transitive"
}

func mentions(n *tomledit.Node, name string, listed bool) bool {
	if r, _ := pep.ParseRequirement(n.Str()); listed && (pep.Name(r.Name) == name || pep.Name(n.Key) == name) {
		return true
	}
	listed = listed || strings.Contains(n.Key, "dependenc")
	return slices.ContainsFunc(n.Items(), func(item *tomledit.Node) bool { return mentions(item, name, listed) })
}
