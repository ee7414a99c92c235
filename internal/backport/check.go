package backport

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/source"
)

// A parser sees one file's variables. This file checks what merged code expects
// of the rest of the package: modules, members, and how functions are called.

// An outline is what the code of one release defines and uses.
type outline struct {
	// members maps each name that could follow a dot to the files that define it.
	members map[string][]string
	// reached has the names that do follow one.
	reached   map[string]bool
	functions map[string]statements
}

func (p *porter) outlineOf(files ecosystems.Tree) *outline {
	o := &outline{members: map[string][]string{}, reached: map[string]bool{}, functions: map[string]statements{}}
	for name, file := range files {
		if !p.isCode(name) || isCopy(name, file.Data) && !p.loaded[name] {
			continue
		}
		for _, s := range p.read(string(file.Data)).Statements {
			o.note(name, s)
		}
	}
	return o
}

func (o *outline) note(file string, s *source.Statement) {
	define := func(name string) {
		if !slices.Contains(o.members[name], file) {
			o.members[name] = append(o.members[name], file)
		}
	}
	if s.Name != "" && (s.Within(source.Function) == nil || isOuter(s) || s.Name != s.Bare()) {
		define(s.Bare())
	}
	if s.Kind == source.Function {
		o.functions[s.Bare()] = append(o.functions[s.Bare()], s)
	}
	for i, t := range s.Tokens {
		dotted, next := s.Tokens.At(i-1).Is(". ?. ::"), s.Tokens.At(i+1)
		isField := i == 0 && s.Parent != nil && s.Parent.Kind == source.Container
		switch {
		case t.Kind != source.Word:
		case dotted && (next.Is("=") || next.Is(":") && i == 2 && s.Opens == 0), isField:
			define(t.Text)
		case dotted:
			o.reached[t.Text] = true
		case next.Is(":") && (i == 0 || s.Tokens.At(i-1).Is("{ , pub")) && s.Kind != source.Function:
			define(t.Text)
		}
	}
}

// A checker holds merged files against the package that they are now in.
type checker struct {
	*porter
	old, fixed, now *outline
}

// problemOf returns why a merged file cannot be trusted, or "".
func (c *checker) problemOf(f *file) string {
	had := map[string]bool{}
	for _, s := range c.parsed(c.Old, f.name).Statements {
		had[s.Loose] = true
	}
	merged := c.read(f.text)
	for _, s := range merged.Statements {
		if had[s.Loose] || s.Kind == source.Test || s.Within(source.Test) != nil {
			continue
		}
		if problem := cmp.Or(c.modules(f, s), c.dependencies(s), c.members(f, s), c.calls(s)); problem != "" {
			return problem
		}
	}
	return cmp.Or(c.lostMembers(f), c.idleValues(f, merged))
}

func first(files ecosystems.Tree, candidates []string) string {
	for _, name := range candidates {
		if _, ok := files[name]; ok {
			return name
		}
	}
	return ""
}

// modules checks that what a statement imports from the package is there.
func (c *checker) modules(f *file, s *source.Statement) string {
	if c.Language.Imports == nil {
		return ""
	}
	here := c.Language.Imports(s, f.name)
	for i, candidates := range c.Language.Imports(s, f.upstream) {
		theirs, ours := first(c.Fixed.Files, candidates), first(c.merged, here[i])
		if theirs == "" {
			continue
		}
		if ours == "" {
			return "the fix loads " + theirs + ", which this version lacks"
		}
		if i > 0 || !c.isCode(theirs) || s.Kind != source.Import ||
			len(s.Binds) == 1 && s.Tokens.Index("{ import") < 1 {
			continue
		}
		offered, has := wordsOf(c.parsed(c.Fixed, theirs).Statements),
			wordsOf(c.read(string(c.merged[ours].Data)).Statements)
		for at, t := range s.Tokens {
			named := s.Tokens.At(at-1).Is("{ , ( import") && t.Kind == source.Word
			if named && offered[t.Text] && !has[t.Text] {
				return fmt.Sprintf("the fix imports %s, which this version's %s lacks", t.Text, ours)
			}
		}
	}
	return ""
}

// dependencies checks that a statement uses none that only the fixed release has.
func (c *checker) dependencies(s *source.Statement) string {
	plain := strings.NewReplacer("-", "_", ".", "_", "python-", "").Replace
	for _, need := range c.NewNeeds {
		for i, t := range s.Tokens {
			loads := s.Kind == source.Import || s.Tokens.At(i+1).Is("::") || s.Tokens.At(i-2).Is("require import")
			word := strings.ToLower(t.Unquoted())
			named := plain(word) == plain(need) || "py"+word == need ||
				strings.HasPrefix(word, strings.ToLower(need)+"/")
			if loads && named {
				return "the fix uses the package " + need + ", which this version does not depend on"
			}
		}
	}
	return ""
}

// members checks that what follows each dot is defined, if the fixed release defines it.
func (c *checker) members(f *file, s *source.Statement) string {
	for i, t := range s.Tokens {
		theirs, ours := c.fixed.members[t.Text], c.now.members[t.Text]
		if t.Kind != source.Word || !s.Tokens.At(i-1).Is(". ?. ::") || len(theirs) == 0 || s.Kind == source.Import {
			continue
		}
		own := s.Tokens.At(i - 2).Is("this self cls Self")
		var defined bool
		switch {
		case own && slices.Contains(theirs, f.upstream):
			defined = slices.Contains(ours, f.name)
		case own:
			defined = len(ours) > 0
		default: // it may as well be a member of something that is not the package's
			defined = len(ours) > 0 || c.old.reached[t.Text]
		}
		if !defined {
			return "the fix uses the member " + t.Text + ", which this version lacks"
		}
	}
	return ""
}

// calls checks that the package's functions take what a statement passes them.
func (c *checker) calls(s *source.Statement) string {
	for i, t := range s.Tokens {
		theirs, ours := c.fixed.functions[t.Text], c.now.functions[t.Text]
		isCall := t.Kind == source.Word && s.Tokens.At(i+1).Is("(") && t.Text != s.Bare()
		if !isCall || len(theirs) != 1 || len(ours) != 1 || slices.Equal(theirs[0].Params, ours[0].Params) {
			continue
		}
		takes, wants := ours[0].Params, theirs[0].Params
		for n, argument := range s.Tokens.Inside(i + 1).Split() {
			fits := n >= len(wants) || n < len(takes) && (takes[n] == wants[n] || !slices.Contains(wants, takes[n]))
			if keyword := argument.At(0).Text; argument.At(1).Is("=") {
				fits = slices.Contains(takes, keyword) || !slices.Contains(wants, keyword)
			}
			if !fits {
				return "the fix calls " + t.Text + ", which takes other arguments in this version"
			}
		}
	}
	return ""
}

// lostMembers checks that the merge took away nothing that the old code still uses.
func (c *checker) lostMembers(f *file) (problem string) {
	for name, files := range c.old.members {
		lost := slices.Contains(files, f.name) && len(c.now.members[name]) == 0
		if lost && c.now.reached[name] && !c.fixed.reached[name] {
			problem = max(problem, "the fix takes away "+name+", which this version still uses")
		}
	}
	return problem
}

// idleValues checks that a value which the fix changes is used where the fixed
// release uses it. Otherwise the old code lacks the check that the value is for.
func (c *checker) idleValues(f *file, merged *source.File) string {
	before := itemsOf(c.parsed(c.Flawed, f.upstream).Statements, false).byID()
	fixed := c.parsed(c.Fixed, f.upstream)
	for _, value := range itemsOf(fixed.Statements, false) {
		head := value.head()
		if head.Kind != source.Value || equivalent(before[value.id].span, value.span) || !defines(merged, head) {
			continue
		}
		for _, use := range fixed.Statements {
			user := use.Within(source.Function)
			if user == nil || !use.Mentions(head.Name) || use.Within(source.Test) != nil {
				continue
			}
			i := slices.IndexFunc(merged.Statements, func(s *source.Statement) bool {
				return s.Name == user.Name && s.Kind == source.Function
			})
			if i >= 0 && !wordsOf(merged.Statements[i].Span())[head.Name] {
				return fmt.Sprintf("the fix changes %s, which this version's %s does not use", head.Name, user.Name)
			}
		}
	}
	return ""
}
