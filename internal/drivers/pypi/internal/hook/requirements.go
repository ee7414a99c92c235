package hook

import (
	"strings"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

type requirementsFile struct{ content string }

func (r *requirementsFile) text() (string, error) { return r.content, nil }

func (r *requirementsFile) hookLine() string {
	for line := range strings.Lines(strings.TrimPrefix(r.content, splice.BOM)) {
		if formOf(line) != none {
			return strings.TrimRight(line, "\r\n")
		}
	}
	return ""
}

func (r *requirementsFile) hook() form { return formOf(r.hookLine()) }

func (r *requirementsFile) add() error {
	switch {
	case strings.Contains(r.content, "\x00"):
		return diag.New(codes.HookUnsupported, "%s is not UTF-8", requirements).Fix("save it as UTF-8")
	case strings.HasSuffix(strings.TrimRight(r.content, "\r\n"), `\`):
		return diag.New(codes.HookUnsupported, "the last line of %s is unfinished", requirements).
			Fix("take out its backslash")
	}
	line := "./" + wheelPath
	if strings.Contains(r.content, "--hash") || strings.Contains(r.content, "--require-hashes") {
		line += " --hash=sha256:" + patch.SHA256([]byte(wheel()))
	}
	r.content = splice.AppendLine(r.content, line)
	return nil
}

func (r *requirementsFile) remove() {
	body, marked := strings.CutPrefix(r.content, splice.BOM)
	hook, continued := r.hookLine(), false
	for line := range strings.Lines(body) {
		line = strings.TrimRight(line, "\r\n")
		if continued || hook != "" && line == hook {
			body = splice.RemoveLine(body, line)
			continued = strings.HasSuffix(line, `\`)
		}
	}
	r.content = body
	if marked {
		r.content = splice.BOM + body
	}
}
