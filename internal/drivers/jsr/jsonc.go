package jsr

import (
	"cmp"
	"io/fs"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// A document is a JSON file that may have comments and trailing commas.
// Removing what add has added gives back the text as it was.
type document struct {
	name, text string
	// plain is the text with spaces for all that JSON lacks, so offsets serve for both.
	plain string
	// err is set once an edit has failed. Later ones then do nothing.
	err error
}

func readDocument(fsys fs.FS, name string) (*document, error) {
	text, err := splice.Read(fsys, name)
	if err != nil {
		return nil, err
	}
	return parseDocument(name, text)
}

func parseDocument(name, text string) (*document, error) {
	d := &document{name: name}
	d.setText(text)
	if d.err != nil {
		return nil, d.err
	}
	return d, nil
}

// maxBrackets bounds the depth to which the parser of comments may recurse.
const maxBrackets = 100_000

func (d *document) setText(text string) {
	d.text = text
	d.plain = text
	if strings.TrimSpace(text) == "" { // which Deno takes for {}
		return
	}
	d.err = jsonedit.Unmarshal(d.name, text, &struct{}{})
	if d.err == nil || strings.Count(text, "[")+strings.Count(text, "{") > maxBrackets {
		return
	}
	body := strings.TrimPrefix(text, splice.BOM)
	plain, err := hujson.Standardize([]byte(body + "\n")) // a last comment needs its line's end
	if err != nil {
		d.err = diag.New("", "%s is not valid JSON: %s", d.name, strings.TrimPrefix(err.Error(), "hujson: ")).
			Fix("mend it or restore it from version control")
		return
	}
	d.plain = text[:len(text)-len(body)] + string(plain[:len(body)])
	d.err = jsonedit.Unmarshal(d.name, d.plain, &struct{}{})
}

// get finds nothing in a nil document.
func (d *document) get(path ...string) gjson.Result {
	if d == nil {
		return gjson.Result{}
	}
	return jsonedit.Get(d.plain, path...)
}

// An item is a member of an object, named by its key, or a string in a list, named by itself.
type item struct {
	name       string
	start, end int
}

func (d *document) items(path ...string) (all []item) {
	container := d.get(path...)
	if container.Type != gjson.JSON {
		return nil
	}
	for key, value := range container.ForEach {
		it := item{name: value.Str, start: value.Index, end: value.Index + len(value.Raw)}
		if container.IsObject() {
			it.name = key.Str
			it.start = key.Index
		}
		all = append(all, it)
	}
	return all
}

func (d *document) names(path ...string) (all []string) {
	for _, it := range d.items(path...) {
		all = append(all, it.name)
	}
	return all
}

func (d *document) replace(start, end int, text string) {
	if d.err == nil {
		d.setText(d.text[:start] + text + d.text[end:])
	}
}

// margin returns a line end and the indentation of the line that holds an offset.
func (d *document) margin(offset int) string {
	line := d.text[strings.LastIndexByte(d.text[:offset], '\n')+1:]
	return splice.EOL(d.text) + line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// gap returns what sets an item apart from the one before it.
func (d *document) gap(it item) string {
	if strings.HasSuffix(strings.TrimRight(d.text[:it.start], " \t"), "\n") {
		return d.margin(it.start)
	}
	return " "
}

// oneLevel returns the document's step of indentation.
func (d *document) oneLevel() string {
	step := ""
	if top := d.items(); len(top) > 0 {
		step = strings.TrimLeft(d.margin(top[0].start), "\r\n")
	}
	return cmp.Or(step, "  ")
}

// insert makes text the item at an index of the object or list at path.
func (d *document) insert(index int, text string, path ...string) {
	switch all := d.items(path...); {
	case len(all) == 0:
		open := d.get(path...).Index
		d.replace(open+1, open+1, d.margin(open)+d.oneLevel()+text+d.margin(open))
	case index == 0:
		d.replace(all[0].start, all[0].start, text+","+d.gap(all[0]))
	default:
		before := all[index-1]
		d.replace(before.end, before.end, ","+d.gap(before)+text)
	}
}

// ensure adds an empty object or list, "{}" or "[]", at a path that has none.
func (d *document) ensure(empty string, path ...string) {
	found := d.get(path...)
	switch {
	case d.err != nil, strings.HasPrefix(found.Raw, empty[:1]):
	case len(path) == 0:
		d.err = diag.New("", "%s is empty", d.name).Fix("write {} in it")
	case found.Exists():
		d.err = diag.New("", "%q in %s is not of the form %s", strings.Join(path, "."), d.name, empty).Fix("mend it")
	default:
		parent := path[:len(path)-1]
		d.ensure("{}", parent...)
		d.insert(len(d.items(parent...)), jsonedit.Quote(path[len(path)-1])+": "+empty, parent...)
	}
}

// add puts a string last in the list at path, unless it is there.
func (d *document) add(name string, path ...string) {
	d.ensure("[]", path...)
	if all := d.names(path...); !slices.Contains(all, name) {
		d.insert(len(all), jsonedit.Quote(name), path...)
	}
}

// addMember gives a key its place in the sorted object at path, unless it is there.
func (d *document) addMember(key, value string, path ...string) {
	d.ensure("{}", path...)
	if all := d.names(path...); !slices.Contains(all, key) {
		index, _ := slices.BinarySearch(all, key)
		d.insert(index, jsonedit.Quote(key)+": "+value, path...)
	}
}

// remove takes the items of a name out of the object or list at path. Comments stay.
func (d *document) remove(name string, path ...string) {
	for d.err == nil {
		all := d.items(path...)
		switch i := slices.IndexFunc(all, func(it item) bool { return it.name == name }); {
		case i < 0:
			return
		case i > 0:
			d.cut(all[i], all[i-1].end, all[i].start)
		case len(all) > 1:
			d.cut(all[0], all[0].end, all[1].start)
		default:
			d.cutOnly(all[0], d.get(path...).Index)
		}
	}
}

// cut removes an item, and the comma that lies between two offsets beside it.
func (d *document) cut(it item, from, to int) {
	kept := ""
	if between := d.text[from:to]; between != d.plain[from:to] { // it has a comment
		comma := strings.IndexByte(d.plain[from:to], ',')
		kept = between[:comma] + between[comma+1:]
	}
	d.replace(min(from, it.start), max(to, it.end), kept)
}

// cutOnly empties the object or list that opens at an offset.
func (d *document) cutOnly(it item, open int) {
	rest := strings.TrimPrefix(d.text[it.end:], ",")
	if strings.TrimSpace(d.text[open+1:it.start]) == "" {
		it.start = open + 1
		rest = strings.TrimPrefix(rest, d.margin(open))
	}
	d.replace(it.start, len(d.text), rest)
}

// prune removes the object or list at path if it holds nothing, not even a comment.
func (d *document) prune(path ...string) {
	found := d.get(path...)
	if found.Type == gjson.JSON && strings.TrimSpace(d.text[found.Index+1:found.Index+len(found.Raw)-1]) == "" {
		d.remove(path[len(path)-1], path[:len(path)-1]...)
	}
}
