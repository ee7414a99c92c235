package source

import (
	"slices"
	"strings"
)

// Read divides a text into statements. Strings that differ only in which of the
// versions they name compare equal.
func (l *Language) Read(text string, versions ...string) *File {
	r := &reader{Language: l, text: text, file: &File{}, versions: versions}
	tokens := l.scan(text)
	var pending Tokens
	end := 0 // of the pending tokens, and of comments that begin on their last line
	for _, t := range tokens {
		newLine := strings.Contains(text[end:t.Start], "\n")
		if t.Kind == Comment {
			if len(pending) > 0 && !newLine {
				end = t.End
			}
			continue
		}
		if len(pending) > 0 && newLine && r.endsBefore(pending, t) {
			r.add(pending, end, t)
			pending = nil
		}
		r.nest(pending, t)
		pending = append(pending, t)
		end = t.End
	}
	if len(pending) > 0 {
		r.add(pending, end, Token{})
	}
	r.dedent(-1)
	r.file.Tail = text[r.taken:]
	r.findStep()
	return r.file
}

type reader struct {
	*Language
	text     string
	versions []string
	file     *File
	// taken is how much of the text is in statements.
	taken int
	// brackets says of each open one whether it is a block's.
	brackets []bool
	// blocks has the statement that opened each block. closes and opens are the
	// pending statement's.
	blocks        []*Statement
	closes, opens int
}

func (r *reader) nest(pending Tokens, t Token) {
	previous := pending.At(len(pending) - 1).Text
	switch last := len(r.brackets) - 1; nesting(t) {
	case 1:
		isBlock := !r.Indented && (t.Text == "{" && !slices.Contains(r.Groups, previous) ||
			t.Text == "(" && slices.Contains(r.Lists, previous))
		r.brackets = append(r.brackets, isBlock)
		if isBlock {
			r.opens++
		}
	case -1:
		switch {
		case last < 0:
			return
		case r.brackets[last] && r.opens > 0:
			r.opens--
		case r.brackets[last]:
			r.closes++
		}
		r.brackets = r.brackets[:last]
	}
}

// endsBefore reports whether a statement ends with its line.
func (r *reader) endsBefore(statement Tokens, next Token) bool {
	last := statement[len(statement)-1]
	switch {
	case len(r.brackets) > 0 && !r.brackets[len(r.brackets)-1], r.Continues != nil && r.Continues(statement, next):
		return false
	case r.Indented:
		return !last.Is(`\`)
	case last.Is("{ ; ,"), next.Is("}"), last.Is(":") && statement[0].Is("case default"):
		return true
	case last.Is("= => . ? : + - * / % && || ?? | & == === != !== += -> := else"):
		return false
	}
	return !next.Is(". ?. ? : && || ?? + = else catch finally") && (!next.Is("{") || last.Is("}"))
}

// add makes a statement of the lines that tokens lie on.
func (r *reader) add(tokens Tokens, end int, next Token) {
	start := max(strings.LastIndexByte(r.text[:tokens[0].Start], '\n')+1, r.taken)
	end = min(LineEnd(r.text, end)+1, len(r.text))
	if next.Text != "" { // a comment may run on to the next statement's line
		end = min(end, next.Start)
	}
	s := &Statement{Lead: r.text[r.taken:start], Text: r.text[start:end], Closes: r.closes, Opens: r.opens}
	for _, t := range tokens {
		t.Start -= start
		t.End -= start
		s.Tokens = append(s.Tokens, t)
	}
	if r.Indented {
		// A string by itself is a comment, unless a block has nothing else.
		nextIndent := next.Start - strings.LastIndexByte(r.text[:next.Start], '\n') - 1
		opened := len(r.blocks) > 0 && r.blocks[len(r.blocks)-1].Index == len(r.file.Statements)-1
		if len(tokens) == 1 && tokens[0].Kind == String && (!opened || nextIndent >= len(s.Indent())) {
			return
		}
		r.dedent(len(s.Indent()))
		if tokens[len(tokens)-1].Is(":") {
			s.Opens = 1
		}
	}
	if len(r.file.Statements) == 0 {
		r.file.Head = s.Lead
		s.Lead = ""
	}
	r.taken = end
	r.closes = 0
	r.opens = 0
	r.place(s)
	s.Terms = r.plain(s, next)
	r.Define(s)
	r.name(s)
}

func (r *reader) place(s *Statement) {
	r.blocks = r.blocks[:max(len(r.blocks)-s.Closes, 0)]
	s.Depth = len(r.blocks)
	if s.Depth > 0 {
		s.Parent = r.blocks[s.Depth-1]
	}
	s.File = r.file
	s.Index = len(r.file.Statements)
	r.file.Statements = append(r.file.Statements, s)
	r.blocks = append(r.blocks, slices.Repeat([]*Statement{s}, s.Opens)...)
}

// dedent closes the blocks that a line with so much indentation is outside of.
func (r *reader) dedent(indent int) {
	for r.Indented && len(r.blocks) > 0 && len(r.blocks[len(r.blocks)-1].Indent()) >= indent {
		r.place(&Statement{Closes: 1, Key: "}", Loose: "}"})
	}
}

// plain returns a statement's tokens less what formatters and releases change.
func (r *reader) plain(s *Statement, next Token) (code Tokens) {
	for i, t := range s.Tokens {
		after := s.Tokens.At(i + 1)
		if i == len(s.Tokens)-1 {
			after = next
		}
		// On one line, a last comma may make a tuple.
		wrapped := i == len(s.Tokens)-1 || strings.Contains(s.Text[t.End:after.Start], "\n")
		if t.Is(`\`) || t.Is(",") && (after.Is("}") || after.Is(") ]") && wrapped) {
			continue
		}
		if t.Kind == String {
			t.Text = strings.ReplaceAll(t.Text, "\r\n", "\n")
			for _, version := range r.versions {
				t.Text = strings.ReplaceAll(t.Text, strings.TrimPrefix(version, "v"), "VERSION")
			}
		}
		code = append(code, t)
	}
	return code
}

func (r *reader) name(s *Statement) {
	texts := s.Terms.Texts()
	if isVersion(s) {
		texts = []string{s.Name}
	}
	s.Key = strings.Join(texts, " ")
	for i, text := range texts {
		if synonym, ok := r.Synonyms[text]; ok {
			texts[i] = synonym
		}
	}
	s.Loose = strings.Join(texts, " ")
}

// isVersion reports whether a statement only says which release it is in.
func isVersion(s *Statement) bool {
	name := strings.Trim(strings.ToLower(s.Bare()), "_")
	if s.Kind != Value || s.Depth > 0 || !among(name, "version version_info version_tuple build commit_id") {
		return false
	}
	last := 0
	for i, t := range s.Terms {
		if t.Is("=") {
			last = i
		}
	}
	return len(s.Terms[last:].Words()) == 0
}

func (r *reader) findStep() {
	r.file.Step = "    "
	for _, s := range r.file.Statements {
		if s.Parent != nil && s.Closes == 0 && len(s.Indent()) > len(s.Parent.Indent()) {
			r.file.Step = s.Indent()[len(s.Parent.Indent()):]
			return
		}
	}
}

// OneQuote spells a string in single quotes as it would be in double ones.
func OneQuote(code Tokens) {
	for i, t := range code {
		if t.Kind == String && (strings.HasSuffix(t.Text, "'") || strings.HasSuffix(t.Text, `"`)) {
			open := strings.IndexAny(t.Text, `'"`)
			body := t.Text[min(open+1, len(t.Text)-1) : len(t.Text)-1]
			code[i].Text = t.Text[:open] + `"` + strings.NewReplacer(`\\`, `\\`, `\'`, `'`, `\"`, `"`).Replace(body) +
				`"`
		}
	}
}
