// Package gemfile reads and edits a Gemfile without running it.
//
// A Gemfile is a Ruby program. This package follows its strings, comments and
// blocks, and understands a declaration whose arguments are literals. It says
// of any other that it cannot be edited.
package gemfile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// A File is a Gemfile or a gemspec. After an edit, ask for its declarations again.
type File struct {
	// Needs and DevelopmentNeeds are a gemspec's dependencies.
	Needs, DevelopmentNeeds []*Declaration
	// Source is the registry of the gems that name none.
	Source string
	// UsesGemspec is set if the project's gemspec declares gems too.
	UsesGemspec bool
	// Unclear is set if a string or a block is not closed, as far as we can tell.
	Unclear bool

	// text has no BOM and ends in a newline. String gives the saved form back.
	text, bom, eol string
	unended        bool
	codeEnd        int
	// gems are the calls of gem in text. byName has them as they are with the pending edits.
	gems    []*Declaration
	byName  map[string][]*Declaration
	pending []pendingEdit
}

// A Declaration asks for a gem.
type Declaration struct {
	Name         string
	Requirements []string
	// Computed is set if Requirements lack some that only Ruby could tell.
	Computed bool
	// Path is its option of that name, and Source the address of the innermost source block.
	Path, Source string
	// OwnSource is the key of an option that says where the gem comes from, if it has one.
	OwnSource string
	// Groups is empty for the default group, and if they are computed.
	Groups []string
	// Sometimes is set if a platform, a condition or an optional group decides whether it is installed.
	Sometimes bool
	// Awkward says why it cannot be edited, if it cannot.
	Awkward string
	// Added is set if it stands between our marks.
	Added bool

	lines span // without the last line's end
	// requirements follows the name's closing quote, and path takes in the comma before it.
	requirements, path span
	quote              string
	source             *block
	within             []*block
	// index is its place in File.gems.
	index int
	// pending is set if it stands in a pending edit, so that its offsets are not the file's.
	pending bool
}

type span struct{ start, end int }

// A block is code between do and end, in braces or under a condition.
type block struct {
	call
	// header and footer are its first and last lines. They are empty unless they hold nothing else.
	header, footer span
	// start is the offset of the word or brace that opens it.
	start int
	// added is set if its header follows our mark.
	added bool
}

// Parse never fails: what it cannot follow is Unclear.
func Parse(text string) *File {
	f := parse(text, nil)
	f.byName = map[string][]*Declaration{}
	for _, d := range f.gems {
		f.byName[d.Name] = append(f.byName[d.Name], d)
	}
	return f
}

// parse reads a text that stands within some blocks.
func parse(text string, around []*block) *File {
	f := &File{eol: splice.EOL(text)}
	if strings.HasPrefix(text, splice.BOM) {
		f.bom = splice.BOM
		text = text[len(f.bom):]
	}
	f.unended = text != "" && !strings.HasSuffix(text, "\n")
	if f.unended {
		text += f.eol
	}
	s := scan(text)
	f.text = text
	f.codeEnd = s.at
	p := parser{File: f, tokens: s.tokens, around: around}
	p.run()
	f.Unclear = f.Unclear || s.unclosed || len(p.open) > 0
	return f
}

// String returns the file in the form in which it was saved.
func (f *File) String() string {
	if f.unended {
		return f.bom + strings.TrimSuffix(f.edited(), f.eol)
	}
	return f.bom + f.edited()
}

// Gems returns the calls of gem. Like an edit, it outdates the declarations of an edited file.
func (f *File) Gems() []*Declaration {
	f.applyPending()
	return f.gems
}

// Named returns the calls of gem for one name.
func (f *File) Named(name string) []*Declaration { return slices.Clone(f.byName[name]) }

// Named returns the declarations of one gem.
func Named(all []*Declaration, name string) []*Declaration {
	return slices.DeleteFunc(slices.Clone(all), func(d *Declaration) bool { return d.Name != name })
}

type parser struct {
	*File
	tokens []token
	// around are the blocks in which the whole text stands, and open those that it has begun.
	around, open []*block
	// statement is the index of the token with which the present statement began.
	statement int
}

func (p *parser) run() {
	var last token
	for i, t := range p.tokens {
		continues := last.is(",", "=>", "(", "[") || last.kind == label
		if t.kind == lineEnd && continues {
			continue
		}
		if last.kind == lineEnd {
			p.statement = i
		}
		if last.is(".") {
			p.method(i)
		} else {
			p.step(i, last)
		}
		last = t
	}
}

func (p *parser) step(i int, last token) {
	switch t := p.tokens[i]; {
	case t.is("do") && p.tokens[p.statement].is("while", "until", "for"):
	case t.is("do", "{"):
		p.begin(i, readCall(p.tokens[p.statement:]))
	case t.is("case", "begin", "def", "class", "module", "for"),
		t.is("if", "unless", "while", "until") && last.expectsValue():
		p.begin(i, call{name: t.value})
	case t.is("end", "}"):
		p.finish(i)
	case t.is("gem"):
		if d := p.declaration(i, i, p.around, p.open); d != nil {
			d.index = len(p.gems)
			p.gems = append(p.gems, d)
		}
	case t.is("gemspec"):
		p.UsesGemspec = true
	case t.is("source"):
		if c := readCall(p.tokens[i:]); !c.after.is("do", "{") {
			p.Source = cmp.Or(c.firstText(), p.Source)
		}
	}
}

// method reads a gemspec's calls.
func (p *parser) method(i int) {
	list := &p.Needs
	if p.tokens[i].is("add_development_dependency") {
		list = &p.DevelopmentNeeds
	} else if !p.tokens[i].is("add_dependency", "add_runtime_dependency") {
		return
	}
	// The statement begins with the receiver and a dot, and the outermost block is the specification's.
	if d := p.declaration(max(0, i-2), i, nil, p.open[min(1, len(p.open)):]); d != nil {
		*list = append(*list, d)
	}
}

func (p *parser) begin(i int, c call) {
	b := &block{call: c, start: p.tokens[i].start}
	if i+1 < len(p.tokens) && p.tokens[i+1].kind == lineEnd {
		b.header = p.wholeLines(p.tokens[p.statement].start, p.tokens[i].end)
		b.added = isMark(p.lineBefore(b.header.start), openingMark)
	}
	p.open = append(p.open, b)
}

func (p *parser) finish(i int) {
	if len(p.open) == 0 || len(p.open) > maxNesting {
		p.Unclear = true
		return
	}
	b := p.open[len(p.open)-1]
	p.open = p.open[:len(p.open)-1]
	if p.statement == i && i+1 < len(p.tokens) && p.tokens[i+1].kind == lineEnd {
		b.footer = p.wholeLines(p.tokens[i].start, p.tokens[i].end)
	}
}

// wholeLines widens a range to the start of its first line and to the end of its last, less the newline.
func (f *File) wholeLines(start, end int) span {
	end += max(0, strings.IndexByte(f.text[end:], '\n'))
	if f.text[end-1] == '\r' {
		end--
	}
	return span{start: strings.LastIndexByte(f.text[:start], '\n') + 1, end: end}
}
