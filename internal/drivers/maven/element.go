package maven

import (
	"strings"

	"github.com/socketpatch/socket-patch/internal/text/xmledit"
)

type element = xmledit.Element

// outline writes the names and values, and nothing of the layout.
func outline(e *element, out *strings.Builder) {
	if e == nil || len(e.Children) == 0 && e.Value() == "" {
		return
	}
	out.WriteString("<" + e.Name + ">" + e.Value())
	for _, child := range e.Children {
		outline(child, out)
	}
	out.WriteString("</>")
}

// expand replaces each ${name} that lookup knows.
func expand(text string, lookup func(name string) (string, bool)) string {
	// Properties may refer to each other in a circle, or grow without bound.
	const maxSteps, maxLength = 64, 4096
	from := 0
	for step := 0; step < maxSteps && len(text) < maxLength; step++ {
		before, rest, _ := strings.Cut(text[from:], "${")
		name, after, closed := strings.Cut(rest, "}")
		if !closed {
			break
		}
		if value, known := lookup(name); known {
			text = text[:from] + before + value + after
		} else {
			from = len(text) - len(after)
		}
	}
	return text
}
