package pinning

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

// ReadTOML reads a lock with one [[table]] section for each entry, which
// describe fills in.
func (l *Lock) ReadTOML(fsys fs.FS, name, table string, describe func(*Site, *tomledit.Node)) (*tomledit.Doc, error) {
	doc, err := tomledit.Read(fsys, name)
	if err != nil {
		return nil, err
	}
	file := &File{Name: name, Text: doc.Text}
	l.Files = append(l.Files, file)
	for _, n := range doc.Get(table).Items() {
		if n.Raw() != "" || n.Kind != tomledit.Table {
			return nil, fmt.Errorf("%s does not list its packages as [[%s]] sections; write it again with its tool",
				name, table)
		}
		s := Site{Entry: ecosystems.Entry{File: name}, In: file, Start: n.Start, Text: doc.Text[n.Start:n.End]}
		describe(&s, n)
		s.Key = s.Package.Name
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

// Edit returns the result of an Editor's Pinned, for a tool that records the
// whole section.
func (s Section) Edit(tool string, was Site, t Target) (string, ecosystems.Edit, error) {
	kind := tool + "_lock_package"
	if t.Mode == ecosystems.Hosted {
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
