package jsonedit

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"strings"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"
	json "github.com/go-json-experiment/json/v1" // encoding/json, twice as fast
	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

const mend = "mend it or restore it from version control"

// Read returns the text of a file that holds one JSON object, nested at most
// 10,000 deep.
func Read(fsys fs.FS, name string) (string, error) {
	text, err := splice.Read(fsys, name)
	if err == nil {
		err = check(name, text)
	}
	if err != nil {
		return "", err
	}
	return text, nil
}

func check(name, text string) error { return Walk(name, text, func(w *Walker) { w.Value() }) }

// Walk checks the text of the named file as Read does, and shows it to fn on
// the way: a large file is passed over once. With an error, what fn saw is void.
func Walk(name, text string, fn func(*Walker)) error {
	body := bodyOf(text)
	w := &Walker{text: text, start: len(text) - len(body)}
	w.dec = jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if w.dec.PeekKind() == '{' {
		fn(w)
		if _, err := w.dec.ReadToken(); !w.failed && errors.Is(err, io.EOF) {
			return nil
		}
	}
	problem := diag.New("", "%s does not hold a JSON object", name)
	if e, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(body, &struct{}{})); ok {
		problem = diag.New("", "%s is not valid JSON at line %d: %w", name, splice.Line(text, w.start+int(e.Offset)), e)
	}
	return problem.Fix(mend)
}

// bodyOf returns the bytes that follow any BOM, for reading only.
func bodyOf(text string) []byte {
	text = strings.TrimPrefix(text, splice.BOM)
	return unsafe.Slice(unsafe.StringData(text), len(text))
}

// A Walker stands before a value. Each of its methods takes that value.
type Walker struct {
	text   string
	start  int // of the decoder's input
	dec    *jsontext.Decoder
	failed bool
}

func (w *Walker) offset() int { return w.start + int(w.dec.InputOffset()) }

// Value returns the value whole. Its Index is an offset in the text.
func (w *Walker) Value() gjson.Result {
	raw := w.skip()
	value := gjson.Result{Type: gjson.String, Raw: raw}
	if strings.HasPrefix(raw, `"`) && !strings.Contains(raw, `\`) {
		value.Str = raw[1 : len(raw)-1]
	} else {
		value = gjson.Parse(raw)
	}
	value.Index = w.offset() - len(raw)
	return value
}

func (w *Walker) skip() (raw string) {
	value, err := w.dec.ReadValue()
	w.failed = w.failed || err != nil
	end := w.offset()
	return w.text[end-len(value) : end]
}

// Object calls member before the value of each member, which it may leave
// untaken. A value that is no object has no members.
func (w *Walker) Object(member func(key string)) gjson.Result {
	if w.dec.PeekKind() != '{' {
		return w.Value()
	}
	w.delimiter()
	start := w.offset() - 1
	for !w.failed && w.dec.PeekKind() != '}' {
		key, before := w.Value().Str, w.offset()
		if member(key); w.offset() == before {
			w.skip()
		}
	}
	w.delimiter()
	return gjson.Result{Type: gjson.JSON, Raw: w.text[start:w.offset()], Index: start}
}

func (w *Walker) delimiter() {
	_, err := w.dec.ReadToken()
	w.failed = w.failed || err != nil
}

// Decode is Read that also stores the object in v.
func Decode(fsys fs.FS, name string, v any) (string, error) {
	text, err := splice.Read(fsys, name)
	if err != nil {
		return "", err
	}
	if err = Unmarshal(name, text, v); err != nil || !root(text).Exists() {
		return "", cmp.Or(check(name, text), err)
	}
	return text, nil
}

// Unmarshal stores in v the text that Read returned for the named file.
func Unmarshal(name, text string, v any) error {
	if err := json.Unmarshal(bodyOf(text), v); err != nil {
		return diag.New("", "%s has the wrong shape: %w", name, err).Fix(mend)
	}
	return nil
}
