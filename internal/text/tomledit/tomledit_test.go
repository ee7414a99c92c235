package tomledit

import (
	"reflect"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"github.com/socketpatch/socket-patch/internal/text/splice"
)

func mustParse(t *testing.T, text string) *Doc {
	t.Helper()
	d, err := Parse("x.toml", text)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

var additions = []struct{ text, path, want, created string }{
	{"a = 1 # one\n\n[t]\n", "k", "a = 1 # one\nk = 0\n\n[t]\n", ""},
	{"[t]\na = 1\n", "k", "k = 0\n[t]\na = 1\n", ""},
	{"[t] # none\n[u]\n", "t k", "[t] # none\nk = 0\n[u]\n", ""},
	{"[t]\na = 1\n[t.u]\nb = 1\n", "t k", "[t]\na = 1\nk = 0\n[t.u]\nb = 1\n", ""},
	{"a = 1\n# end\n", "t u.v k", "a = 1\n# end\n\n[t.\"u.v\"]\nk = 0\n", "t u.v"},
	{"[t.u]\na = 1\n", "t k", "[t.u]\na = 1\n\n[t]\nk = 0\n", "t"},
	{"[t]\nu.a = 1\nb = 1\n", "t u v k", "[t]\nu.a = 1\nu.v.k = 0\nb = 1\n", ""},
	{"t = { a = 1 }\n", "t k", "t = { a = 1, k = 0 }\n", ""},
	{"t = { u.a = 1 }\n", "t u k", "t = { u.a = 1, u.k = 0 }\n", ""},
	{"t = {}\n", "t u k", "t = { u = { k = 0 } }\n", "t u"},
	{"a = []\n", "a 0", "a = [0]\n", ""},
	{"a = [\n\t1,\n]\n", "a 1", "a = [\n\t1,\n\t0,\n]\n", ""},
	{"[[p]]\na = 1\n\n[[p]]\n", "p 0 s k", "[[p]]\na = 1\n\n[p.s]\nk = 0\n\n[[p]]\n", "p 0 s"},
}

func TestSetThenDeleteGivesTheTextBack(t *testing.T) {
	forms := map[string]func(string) string{
		"plain":    func(s string) string { return s },
		"crlf bom": func(s string) string { return splice.BOM + strings.ReplaceAll(s, "\n", "\r\n") },
		"unended":  trimEOL,
	}
	for name, form := range forms {
		for _, c := range additions {
			d, path := mustParse(t, form(c.text)), strings.Fields(c.path)
			if d.Set("0", path...); d.Text != form(c.want) || d.Str(path...) != "0" {
				t.Errorf("%s: set %s in %q: got %q, %v", name, c.path, c.text, d.Text, d.Err)
			}
			d.Delete(path...)
			d.Prune(strings.Fields(c.created)...)
			if d.Text != form(c.text) {
				t.Errorf("%s: delete %s: got %q, want %q", name, c.path, d.Text, form(c.text))
			}
		}
	}
}

func TestDeleteKeepsComments(t *testing.T) {
	for _, c := range []struct{ text, path, want string }{
		{"a = [\n  1, # one\n  2,\n]\n", "a 1", "a = [\n  1, # one\n  \n]\n"},
		{"a = [1, 2]\n", "a 0", "a = [2]\n"},
		{"a = 1\n\n[t]\n# mine\nb = 1\n\n[t.u]\nc.d = 1\n", "t", "a = 1\n# mine\n"},
		{"[[p]]\na = 1\n\n[[p]]\na = 2\n\n[[p]]\na = 3\n", "p 1", "[[p]]\na = 1\n\n[[p]]\na = 3\n"},
	} {
		d := mustParse(t, c.text)
		if d.Delete(strings.Fields(c.path)...); d.Text != c.want {
			t.Errorf("delete %s in %q: got %q, %v", c.path, c.text, d.Text, d.Err)
		}
	}
}

func TestSectionsChangeApart(t *testing.T) {
	d := mustParse(t, "[[p]]\r\nn = 'a'\r\n\r\n[[p]]\r\nn = 'b' # c\r\nz = 1\r\n[p.s]\r\nk = 1\r\n\r\n[m]\r\n")
	part, edit := d.Section(d.Get("p", "1"))
	part.Insert("[\n  1,\n]", "n", "p", "0", "f")
	part.InsertAt("0", 0, "p", "0", "f")
	part.Delete("p", "0", "s")
	got, err := splice.Apply(d.Text, edit())
	if want := "[[p]]\r\nn = 'a'\r\n\r\n[[p]]\r\nn = 'b' # c\r\nf = [\r\n  0,\r\n  1,\r\n]\r\nz = 1\r\n\r\n[m]\r\n"; got != want {
		t.Errorf("got %q, %v, %v", got, err, part.Err)
	}
}

func TestErrors(t *testing.T) {
	for _, text := range []string{"a = 1\nb = \n", "a = 1\na = 2\n", "[t]\n[t]\n", "t = {}\n[t.u]\n"} {
		if _, err := Parse("x.toml", text); err == nil || !strings.Contains(err.Error(), "x.toml is not valid TOML at line 2") {
			t.Errorf("%q: %v", text, err)
		}
	}
	d := mustParse(t, "a = 1\n")
	d.Set("0", "a", "b")
	if d.Set("0", "c"); d.Err == nil || d.Text != "a = 1\n" {
		t.Errorf("a failed change left %q, %v", d.Text, d.Err)
	}
}

// FuzzEdit holds the positions and the edits against the library's decoder.
func FuzzEdit(f *testing.F) {
	for _, c := range additions {
		f.Add(c.text, "k")
	}
	f.Add("s = '''\n#'''\nd = 1979-05-27 07:32:00\n[ 'a' . b ]\nx = [ [1] , {y=\"\\u00e9\"} # ]\n]", "\"\n")
	f.Fuzz(func(t *testing.T, text, key string) {
		d, err := Parse("x.toml", text)
		var before, after map[string]any
		if toml.Unmarshal([]byte(text), &before) != nil || strings.Contains(text, "nan") {
			return
		}
		if err != nil {
			t.Fatal(err)
		}
		key = strings.ToValidUTF8(key, "")
		for _, n := range append(d.Items(), d.Node) {
			if n.Kind != Table || n.Get(key) != nil {
				continue
			}
			d, path := mustParse(t, text), n.Path(key)
			if d.Set(Quote(key), path...); d.Err != nil || d.Get(path...) == nil || d.Str(path...) != key {
				t.Fatalf("set %q: %q, %v", path, d.Text, d.Err)
			}
			d.Delete(path...)
			after = nil
			if err := toml.Unmarshal([]byte(d.Text), &after); err != nil || len(before) > 0 && !reflect.DeepEqual(before, after) {
				t.Fatalf("set and delete %q: %q, %v", path, d.Text, err)
			}
		}
	})
}
