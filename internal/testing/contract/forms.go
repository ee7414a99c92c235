package contract

import (
	"strings"

	"pgregory.net/rapid"
)

const bom = "\ufeff"

// A form is a way that editors and checkouts save a text file.
type form struct{ CRLF, BOM, Unended bool }

func (t *trial) drawForm() form {
	flip := func(label string) bool { return rapid.Bool().Draw(t.T, label) }
	return form{flip("CRLF"), !t.NoBOM && flip("BOM"), flip("no final newline")}
}

func (f form) of(text string) string {
	if f.Unended {
		text = strings.TrimRight(text, "\n")
	}
	if f.CRLF {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if f.BOM {
		text = bom + text
	}
	return text
}

// formOf reads a text's form, which is not CRLF if any line ends otherwise.
func formOf(text string) form {
	return form{strings.Count(text, "\n") == strings.Count(text, "\r\n"), strings.HasPrefix(text, bom), !strings.HasSuffix(text, "\n")}
}

// ofAll leaves out files too short to show their line endings.
func (f form) ofAll(files Files) Files {
	return mapped(files, func(_, text string) string {
		if !showsForm(text) {
			return text
		}
		return f.of(text)
	})
}

func showsForm(text string) bool { return strings.Contains(strings.TrimRight(text, "\n"), "\n") }

// plain returns the project's text files with LF, a final newline and no BOM.
func plain(files Files) Files {
	return mapped(files, func(name, text string) string {
		if !isOwn(name) || text == "" {
			return text
		}
		return strings.TrimRight(strings.ReplaceAll(strings.TrimPrefix(text, bom), "\r\n", "\n"), "\n") + "\n"
	})
}

func mapped(files Files, change func(name, text string) string) Files {
	out := make(Files, len(files))
	for name, text := range files {
		out[name] = change(name, text)
	}
	return out
}
