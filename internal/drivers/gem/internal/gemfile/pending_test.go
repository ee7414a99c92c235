package gemfile

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/socketpatch/socket-patch/internal/testing/property"
)

var names = []string{"a", "b", "c", "d"}

// tangled draws statements that share blocks, lines and marks in ways that make one edit matter to the next.
func tangled(t *rapid.T, depth int) (text string) {
	forms := []string{
		"gem 'NAME'\n", "gem 'NAME', '1', path: 'dir' # why\n", "gem('NAME',\n  '>= 1')\r\n", "\n",
		"gem 'NAME', require: <<A\ngem 'a'\nA\n", "gem 'NAME', require: gem('b')\n", "gem 'NAME' if x\n",
		marked(openingMark, "hosted") + "\n", marked(closingMark, "hosted") + "\n",
	}
	if depth > 0 {
		forms = append(forms, "source 'x' do\nBODYend\n", "source 'y' do\nBODYend\n", "group :g do\nBODYend\n")
	}
	for _, form := range rapid.SliceOfN(rapid.SampledFrom(forms), 1, 4).Draw(t, "statements") {
		text += strings.Replace(form, "NAME", rapid.SampledFrom(names).Draw(t, "name"), 1)
		if strings.Contains(form, "BODY") {
			text = strings.Replace(text, "BODY", tangled(t, depth-1), 1)
		}
	}
	return text
}

// anyEdit draws an edit that can be made to any file.
func anyEdit(t *rapid.T) func(*File) {
	name := rapid.SampledFrom(names).Draw(t, "name")
	to := rapid.SampledFrom([]Target{{Version: "1", Path: "dir"}, {Version: "1", Index: "z"}}).Draw(t, "target")
	which := rapid.IntRange(0, 2).Draw(t, "edit")
	return func(f *File) {
		switch declared := f.Named(name); {
		case f.Unclear:
		case len(declared) == 0:
			f.Add(Addition{Name: name, Groups: []string{"h"}}, to)
		case which == 0 && declared[0].CanUnpin():
			f.Remove(declared[0])
		case which == 1 && declared[0].CanUnpin():
			f.Unpin(declared[0], "1", "gem '"+name+"', '< 2'", "")
		case declared[0].Awkward+declared[0].OwnSource == "":
			f.Pin(declared[0], to)
		}
	}
}

// describe returns the text and what is known of each declaration, and leaves edits pending.
func describe(f *File) string {
	text := fmt.Sprintln(f, f.Source, f.Unclear)
	for _, name := range names {
		for _, d := range f.Named(name) {
			text += fmt.Sprintln(d.Name, d.Requirements, d.Path, d.Source, d.Groups, d.Awkward, d.Added, d.CanUnpin())
		}
	}
	return text
}

func TestAnEditedFileIsAsIfReadAgain(t *testing.T) {
	property.Check(t, 500, func(t *rapid.T) {
		end := rapid.SampledFrom([]string{"", "x", "__END__\n"}).Draw(t, "end")
		kept := Parse("source 'default'\n" + tangled(t, 2) + end)
		for range 8 {
			fresh := Parse(kept.String())
			edit := anyEdit(t)
			edit(kept)
			edit(fresh)
			if got, want := describe(kept), describe(Parse(fresh.String())); got != want {
				t.Fatalf("got:\n%s\nwant:\n%s", got, want)
			}
		}
	})
}
