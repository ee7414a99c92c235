package report

import (
	"strings"
	"unicode"
)

// A Place is one of several projects that a report covers. The zero value is
// the project that the command was run in.
type Place struct {
	// Name is the project's path from that one, and Dir from the user's directory.
	Name, Dir string
}

// qualify makes a message name the project, and its advice work from the user's directory.
func (at Place) qualify(message string) string {
	if at.Name == "" || at.Name == "." || message == "" {
		return message
	}
	const command = "`socket-patch "
	parts := strings.Split(message, command)
	for i := 1; i < len(parts); i++ {
		if advice, rest, closed := strings.Cut(parts[i], "`"); closed && !strings.Contains(advice, "--recursive") {
			parts[i] = advice + " --cwd " + shellWord(at.Dir) + "`" + rest
		}
	}
	return at.Name + ": " + strings.Join(parts, command)
}

func shellWord(text string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("/._-@+:", r)
	}
	if !strings.ContainsFunc(text, special) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Absorb takes in the report on another project, and the error that ended it.
func (e *Envelope) Absorb(at Place, other *Envelope, err error) {
	if err != nil {
		other.Add(Failure("", err, commandFailed(e.Command)))
	}
	for _, event := range other.Events {
		event.Project = at.Name
		event.Reason = at.qualify(event.Reason)
		event.Error = at.qualify(event.Error)
		e.Add(event)
	}
	for _, w := range other.Warnings {
		e.Warnings = append(e.Warnings, Warning{Code: w.Code, Detail: at.qualify(w.Detail)})
	}
	if other.Status != succeeded && e.Error == nil {
		e.Status = partlyFailed
	}
}
