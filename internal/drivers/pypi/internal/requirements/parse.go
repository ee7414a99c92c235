package requirements

import (
	"iter"
	"strings"

	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// A line is a requirement or an option, read as pip reads it.
type line struct {
	pep.Requirement
	// options are the words from the first that starts with a dash, less hashes.
	options []string
	hashes  []string
	// comment has its "#" and the blanks before it.
	comment string
}

// logicalLines yields the offset and the text of each line, with the lines
// that continue it and without its ending.
func logicalLines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		body := strings.TrimPrefix(text, splice.BOM)
		start := len(text) - len(body)
		end := start
		for physical := range strings.Lines(body) {
			end += len(physical)
			if continues(trimEOL(physical)) && end < len(text) {
				continue
			}
			if !yield(start, trimEOL(text[start:end])) {
				return
			}
			start = end
		}
	}
}

func continues(physical string) bool { return strings.HasSuffix(physical, `\`) && !isComment(physical) }

func isComment(physical string) bool { return strings.HasPrefix(strings.TrimSpace(physical), "#") }

func trimEOL(s string) string { return strings.TrimSuffix(strings.TrimSuffix(s, "\n"), "\r") }

func parseLine(text string) (l line) {
	var joined strings.Builder
	for physical := range strings.Lines(text) {
		if physical = trimEOL(physical); continues(physical) {
			physical = strings.TrimRight(physical, `\`)
		} else if isComment(physical) {
			physical = " " + physical
		}
		joined.WriteString(physical)
	}
	whole := joined.String()
	whole, l.comment = cutAtWord(whole, "#")
	requirement, options := cutAtWord(whole, "-")
	options, late, _ := strings.Cut(options, " ; ") // the reference client puts the marker last
	l.readOptions(strings.Fields(options))
	var ok bool
	l.Requirement, ok = pep.ParseRequirement(requirement)
	if !ok || pep.IsWheel(l.Name) {
		l.Requirement = parseLocation(requirement)
	}
	if l.Marker == "" {
		l.Marker = strings.TrimSpace(late)
	}
	return l
}

// cutAtWord splits s before the blanks ahead of the first word with the prefix.
func cutAtWord(s, prefix string) (before, rest string) {
	for i := range len(s) {
		if strings.HasPrefix(s[i:], prefix) && (i == 0 || s[i-1] == ' ' || s[i-1] == '\t') {
			before = strings.TrimRight(s[:i], " \t")
			return before, s[len(before):]
		}
	}
	return s, ""
}

func (l *line) readOptions(words []string) {
	for i := 0; i < len(words); i++ {
		if hash, ok := strings.CutPrefix(words[i], "--hash="); ok {
			l.hashes = append(l.hashes, hash)
		} else if words[i] == "--hash" && i+1 < len(words) {
			i++
			l.hashes = append(l.hashes, words[i])
		} else {
			l.options = append(l.options, words[i])
		}
	}
}

// parseLocation reads a path or a URL that has no name before it.
func parseLocation(s string) (r pep.Requirement) {
	r.URL, r.Marker = pep.CutMarker(s)
	if i := strings.LastIndexByte(r.URL, '['); i > 0 && strings.HasSuffix(r.URL, "]") {
		r.URL, r.Extras = r.URL[:i], strings.Split(r.URL[i+1:len(r.URL)-1], ",")
	}
	return r
}

// values returns those of the line's options with that short or long name.
func (l line) values(short, long string) (values []string) {
	for i, word := range l.options {
		value, joined := strings.CutPrefix(word, long+"=")
		if !joined && short != "" && word != short {
			value, joined = strings.CutPrefix(word, short)
		}
		var words []string
		if joined {
			words = append(words, value)
		} else if word != long && word != short {
			continue
		}
		for _, next := range l.options[i+1:] { // a name may have blanks in it
			if strings.HasPrefix(next, "-") {
				break
			}
			words = append(words, next)
		}
		values = append(values, strings.Trim(strings.Join(words, " "), `"'`))
	}
	return values
}

// String writes the line. pip ignores a marker that follows an option.
func (l line) String() string {
	text := l.Name + pep.Brackets(l.Extras) + l.Specifier
	if l.Name == "" {
		text = l.URL + text
	} else if l.URL != "" {
		text += " @ " + l.URL
	}
	if l.Marker != "" {
		text += " ; " + l.Marker
	}
	for _, word := range l.options {
		text += " " + word
	}
	for _, hash := range l.hashes {
		text += " --hash=" + hash
	}
	return text + l.comment
}
