package jsr

import (
	"cmp"
	"io/fs"
	"maps"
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

func (d *document) edit(edits ...splice.Edit) {
	if d.err != nil || len(edits) == 0 {
		return
	}
	text, err := splice.Apply(d.text, edits...)
	d.err = err
	if err == nil {
		d.setText(text)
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

// An addition is the text of an item, and the index of the one that it goes before.
type addition struct {
	index int
	text  string
}

// insert adds items to the object or list at path, in one pass.
func (d *document) insert(path []string, additions ...addition) {
	if d.err != nil {
		return
	}
	all := d.items(path...)
	open := d.get(path...).Index
	outer := d.margin(open)
	inner := outer + d.oneLevel()
	var edits []splice.Edit
	put := func(offset int, text string) {
		edits = append(edits, splice.Edit{Start: offset, End: offset, Text: text})
	}
	for i, a := range additions {
		text := strings.ReplaceAll(a.text, "\n", inner)
		switch {
		case len(all) == 0 && i == len(additions)-1:
			put(open+1, inner+text+outer)
		case len(all) == 0:
			put(open+1, inner+text+",")
		case a.index == 0:
			put(all[0].start, text+","+d.gap(all[0]))
		default:
			put(all[a.index-1].end, ","+d.gap(all[a.index-1])+text)
		}
	}
	d.edit(edits...)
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
		d.insert(parent, addition{len(d.items(parent...)), jsonedit.Quote(path[len(path)-1]) + ": " + empty})
	}
}

// add puts strings last in the list at path.
func (d *document) add(names []string, path ...string) {
	if len(names) == 0 {
		return
	}
	d.ensure("[]", path...)
	end := len(d.items(path...))
	var additions []addition
	for _, name := range names {
		additions = append(additions, addition{end, jsonedit.Quote(name)})
	}
	d.insert(path, additions...)
}

// addMembers gives each key that the sorted object at path lacks its place there.
func (d *document) addMembers(members map[string]any, path ...string) {
	if len(members) == 0 {
		return
	}
	d.ensure("{}", path...)
	keys := d.names(path...)
	present := setOf(keys...)
	var additions []addition
	for _, key := range slices.Sorted(maps.Keys(members)) {
		if !present[key] {
			index, _ := slices.BinarySearch(keys, key)
			value, _ := jsonedit.Encode(members[key]) // plain data always encodes
			additions = append(additions, addition{index, jsonedit.Quote(key) + ": " + strings.TrimSpace(value)})
		}
	}
	d.insert(path, additions...)
}

func setOf(names ...string) map[string]bool {
	set := map[string]bool{}
	for _, name := range names {
		set[name] = true
	}
	return set
}

// remove takes the items of these names out of the object or list at path. Comments stay.
func (d *document) remove(names map[string]bool, path ...string) {
	all := d.items(path...)
	var edits []splice.Edit
	for i, it := range all {
		if i > 0 && names[it.name] {
			edits = append(edits, d.cut(it, all[i-1].end, it.start))
		}
	}
	if len(edits) > 0 {
		d.edit(edits...)
		all = d.items(path...)
	}
	// The first has no comma before it.
	switch {
	case len(all) == 0 || !names[all[0].name]:
	case len(all) > 1:
		d.edit(d.cut(all[0], all[0].end, all[1].start))
	default:
		d.edit(d.cutOnly(all[0], d.get(path...).Index))
	}
}

// cut removes an item, and the comma that lies between two offsets beside it.
func (d *document) cut(it item, from, to int) splice.Edit {
	kept := ""
	if between := d.text[from:to]; between != d.plain[from:to] { // it has a comment
		comma := strings.IndexByte(d.plain[from:to], ',')
		kept = between[:comma] + between[comma+1:]
	}
	return splice.Edit{Start: min(from, it.start), End: max(to, it.end), Text: kept}
}

// cutOnly empties the object or list that opens at an offset.
func (d *document) cutOnly(it item, open int) splice.Edit {
	rest := strings.TrimPrefix(d.text[it.end:], ",")
	if strings.TrimSpace(d.text[open+1:it.start]) == "" {
		it.start = open + 1
		rest = strings.TrimPrefix(rest, d.margin(open))
	}
	return splice.Edit{Start: it.start, End: len(d.text) - len(rest)}
}

// prune removes the object or list at path if it holds nothing, not even a comment.
func (d *document) prune(path ...string) {
	found := d.get(path...)
	if found.Type == gjson.JSON && strings.TrimSpace(d.text[found.Index+1:found.Index+len(found.Raw)-1]) == "" {
		d.remove(setOf(path[len(path)-1]), path[:len(path)-1]...)
	}
}
