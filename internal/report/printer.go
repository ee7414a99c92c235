package report

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/fatih/color"
	"github.com/rivo/uniseg"
	"github.com/schollz/progressbar/v3"
)

// A Printer writes for people: results to Out, and all else to Err. It is safe
// for concurrent use, and no text that it is given can steer a terminal.
type Printer struct {
	Out, Err io.Writer
	// Silent leaves only errors.
	Silent  bool
	Verbose bool
	// ColorOut and ColorErr allow colour on each stream, and Animate allows
	// progress bars on Err.
	ColorOut, ColorErr, Animate bool

	mu  sync.Mutex
	bar *progressbar.ProgressBar
	// place is the project that messages are about, and heading is its name
	// until the first line of its result has been written.
	place   Place
	heading string
	// writeErr is the first failure to write to Out.
	writeErr error
}

// Enter makes what follows belong to a project, or to none.
func (p *Printer) Enter(at Place) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.place = at
	p.heading = at.Name
}

// Raw returns Out for text that is already formatted, with its failures noted.
func (p *Printer) Raw() io.Writer { return raw{p} }

type raw struct{ p *Printer }

func (r raw) Write(data []byte) (int, error) {
	r.p.mu.Lock()
	defer r.p.mu.Unlock()
	n, err := r.p.Out.Write(data)
	r.p.writeErr = cmp.Or(r.p.writeErr, err)
	return n, err
}

// WriteErr returns the first failure to write a result.
func (p *Printer) WriteErr() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.writeErr
}

// Say writes a line of the result.
func (p *Printer) Say(format string, args ...any) { p.result(plainf(format, args)) }

// Note writes a line that is not part of the result.
func (p *Printer) Note(format string, args ...any) {
	if !p.Silent {
		p.aside(p.message(format, args))
	}
}

// Announce is Note for what the user must hear of, even when silent.
func (p *Printer) Announce(format string, args ...any) { p.aside(p.message(format, args)) }

// Warn writes a warning.
func (p *Printer) Warn(format string, args ...any) {
	if !p.Silent {
		p.aside(paint(p.ColorErr, "warning: ", color.FgYellow, color.Bold) + p.message(format, args))
	}
}

// Warnings writes each warning.
func (p *Printer) Warnings(warnings []Warning) {
	for _, w := range warnings {
		p.Warn("%s", w.Detail)
	}
}

// Error writes an error, even when silent.
func (p *Printer) Error(format string, args ...any) {
	p.aside(paint(p.ColorErr, "error: ", color.FgRed, color.Bold) + p.message(format, args))
}

// Prompt writes the lines of a question, even when silent, and leaves the last open.
func (p *Printer) Prompt(lines ...string) {
	for i, line := range lines {
		lines[i] = plain(line)
	}
	p.aside(strings.Join(lines, "\n"))
}

// Table writes rows in aligned columns. The first row is the heading.
func (p *Printer) Table(rows [][]string) {
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], uniseg.StringWidth(plain(cell)))
		}
	}
	for n, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			cell = plain(cell)
			style := styleOf(cell)
			if n == 0 {
				style = []color.Attribute{color.Bold}
			}
			line.WriteString(paint(p.ColorOut, cell, style...))
			line.WriteString(strings.Repeat(" ", widths[i]-uniseg.StringWidth(cell)+2))
		}
		p.result(strings.TrimRight(line.String(), " "))
	}
}

// styleOf picks out severities and states.
func styleOf(cell string) []color.Attribute {
	switch cell {
	case "critical":
		return []color.Attribute{color.FgRed, color.Bold}
	case "high", stateNotInEffect, "aborted":
		return []color.Attribute{color.FgRed}
	case "medium", "moderate", statePinned, stateUnknown, "replayed":
		return []color.Attribute{color.FgYellow}
	case statePatched:
		return []color.Attribute{color.FgGreen}
	}
	return nil
}

func paint(on bool, text string, style ...color.Attribute) string {
	if !on || len(style) == 0 {
		return text
	}
	brush := color.New(style...)
	brush.EnableColor()
	return brush.Sprint(text)
}

func (p *Printer) result(line string) {
	if p.Silent {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.heading != "" {
		line = paint(p.ColorOut, "== "+plain(p.heading), color.Bold) + "\n" + line
		p.heading = ""
	}
	p.writeErr = cmp.Or(p.writeErr, p.write(p.Out, line+"\n"))
}

func (p *Printer) aside(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = p.write(p.Err, text) // there is nowhere left to tell of a failure
}

func (p *Printer) write(w io.Writer, text string) error {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
	_, err := io.WriteString(w, text)
	return err
}

func (p *Printer) message(format string, args []any) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return plain(p.place.qualify(fmt.Sprintf(format, args...))) + "\n"
}

func plainf(format string, args []any) string { return plain(fmt.Sprintf(format, args...)) }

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

// brief names the first few of a list, to keep a table narrow.
func brief(list []string) string { return firstFew(list, 2) }

func firstFew(list []string, shown int) string {
	if len(list) > shown+1 {
		return fmt.Sprintf("%s and %d more", strings.Join(list[:shown], ", "), len(list)-shown)
	}
	return strings.Join(list, ", ")
}
