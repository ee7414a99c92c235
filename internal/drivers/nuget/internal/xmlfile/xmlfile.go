// Package xmlfile reads and edits the XML files of a .NET build.
package xmlfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"unicode/utf16"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/internal/text/xmledit"
	"github.com/socketpatch/socket-patch/txn"
)

// A File is a text and its elements. Each edit makes the earlier elements void.
type File struct {
	Path, Text string
	Root       *xmledit.Element
	// Exists is false for a file that is yet to be made.
	Exists bool

	isUTF16, edited bool
}

// Read returns a file whose root element must have the given name. An absent file is fs.ErrNotExist.
func Read(fsys fs.FS, name, root string) (*File, error) {
	text, err := splice.Read(fsys, name)
	if err != nil {
		return nil, err
	}
	return Parse(name, text, root)
}

// Parse is Read for a text.
func Parse(name, text, root string) (*File, error) {
	f := &File{Path: name, Exists: true}
	if body, isUTF16 := strings.CutPrefix(text, "\xff\xfe"); isUTF16 {
		units := make([]uint16, len(body)/2)
		_, _ = binary.Decode([]byte(body), binary.LittleEndian, units) // body is long enough
		text = string(utf16.Decode(units))
		f.isUTF16 = true
	}
	f.Text = text
	var err error
	f.Root, err = xmledit.Parse(text)
	if err == nil && !strings.EqualFold(f.Root.Name, root) {
		err = fmt.Errorf("it has no <%s>", root)
	}
	if err != nil {
		return nil, diag.New(codes.LockUnread, "%s cannot be read: %w", name, err).
			Fix("mend it or restore it from version control")
	}
	return f, nil
}

// ReadOrBegin is Read that gives an absent file a root element with our mark.
func ReadOrBegin(fsys fs.FS, name, root string) (*File, error) {
	f, err := Read(fsys, name, root)
	if !errors.Is(err, fs.ErrNotExist) {
		return f, err
	}
	f, err = Parse(name, Empty(root), root)
	if err == nil {
		f.Exists = false
	}
	return f, err
}

// Empty returns the text of a file that is made for pins, and has none yet.
func Empty(root string) string { return "<" + root + ">" + xmledit.AddedMark + "\n</" + root + ">\n" }

// isOurs reports whether the file was made for pins.
func (f *File) isOurs() bool { return f.Root.Mark(f.Text) == xmledit.AddedMark }

// Set replaces the text.
func (f *File) Set(text string) error {
	if f.isUTF16 {
		return diag.New(codes.LockUnread, "%s is in UTF-16, which cannot be edited", f.Path).Fix("save it as UTF-8")
	}
	root, err := xmledit.Parse(text)
	if err != nil {
		return fmt.Errorf("edit %s: %w", f.Path, err)
	}
	f.Text = text
	f.Root = root
	f.edited = true
	return nil
}

// Append puts lines last in a section, or in the root. A tab stands for one level.
func (f *File) Append(section []string, lines ...string) error {
	if len(lines) == 0 {
		return nil
	}
	text, err := xmledit.Add(f.Text, section, xmledit.Last, lines...)
	if err != nil {
		return fmt.Errorf("edit %s: %w", f.Path, err)
	}
	return f.Set(text)
}

// RemoveEach takes out every element that is chosen, with the sections that were made for it.
func (f *File) RemoveEach(chosen func(*xmledit.Element) bool) error {
	for {
		found := Find(f.Root, chosen)
		if len(found) == 0 {
			return nil
		}
		// Only the last in a section can leave that empty, so the others go in one pass.
		var edits []splice.Edit
		for i, e := range found[1:] {
			if found[i].Parent == e.Parent {
				edits = append(edits, found[i].Cut(f.Text))
			}
		}
		if len(edits) == 0 {
			edits = append(edits, found[0].Remove(f.Text, false))
		}
		text, err := splice.Apply(f.Text, edits...)
		if err == nil {
			err = f.Set(text)
		}
		if err != nil {
			return err
		}
	}
}

// Find returns the chosen elements below e, in order.
func Find(e *xmledit.Element, chosen func(*xmledit.Element) bool) (found []*xmledit.Element) {
	for _, child := range e.Children {
		if chosen(child) {
			found = append(found, child)
		}
		found = append(found, Find(child, chosen)...)
	}
	return found
}

// IsSpent reports whether the file was made for pins, and nothing is left in it.
func (f *File) IsSpent() bool {
	return f.isOurs() && strings.TrimSpace(f.Text[f.Root.Open:f.Root.Close]) == xmledit.AddedMark
}

// Save stages the file if it was edited, and deletes it if it is spent.
func (f *File) Save(tx *txn.Tx, opts ...txn.Option) error {
	switch {
	case !f.edited:
		return nil
	case f.IsSpent():
		return tx.RemoveAll(f.Path, opts...)
	}
	return tx.WriteFile(f.Path, []byte(f.Text), opts...)
}
