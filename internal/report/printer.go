package report

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
)

// A Printer writes for people: results to Out, and all else to Err.
type Printer struct {
	Out, Err io.Writer
	// Silent leaves only errors.
	Silent  bool
	Verbose bool
}

// Say writes a line of the result.
func (p *Printer) Say(format string, args ...any) {
	if !p.Silent {
		line(p.Out, "", format, args)
	}
}

// Note writes a line that is not part of the result.
func (p *Printer) Note(format string, args ...any) {
	if !p.Silent {
		line(p.Err, "", format, args)
	}
}

// Warn writes a warning.
func (p *Printer) Warn(format string, args ...any) {
	if !p.Silent {
		line(p.Err, "warning: ", format, args)
	}
}

// Warnings writes each warning.
func (p *Printer) Warnings(warnings []Warning) {
	for _, w := range warnings {
		p.Warn("%s", w.Detail)
	}
}

// Error writes an error, even when silent.
func (p *Printer) Error(format string, args ...any) { line(p.Err, "error: ", format, args) }

// Table writes rows in aligned columns.
func (p *Printer) Table(rows [][]string) {
	if p.Silent {
		return
	}
	w := tabwriter.NewWriter(p.Out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = plain(cell)
		}
		_, _ = fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	_ = w.Flush()
}

func line(w io.Writer, prefix, format string, args []any) {
	_, _ = fmt.Fprintln(w, prefix+plain(fmt.Sprintf(format, args...)))
}

// plain keeps text from a server or a file from steering the terminal.
func plain(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// Count spells a number of things.
func Count(n int, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "ch"):
		noun += "es"
	default:
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// tense picks the wording for a dry run.
func tense(dryRun bool, did, would string) string {
	if dryRun {
		return would
	}
	return did
}
