// Package dockerfile finds container builds that would install without the patches.
package dockerfile

import (
	"encoding/json"
	"io/fs"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// maxDepth reaches apps/web/Dockerfile, which is usually built from the root.
const maxDepth = 2

// A File is a parsed Dockerfile.
type File struct {
	Path  string
	Steps []Step
}

// A Step is one instruction.
type Step struct {
	Line int
	// Verb is in upper case.
	Verb string
	// Flags are the leading --name=value words, and Words the rest. The lines
	// of a here-document follow as further commands.
	Flags, Words []string
}

// All returns the Dockerfiles in a project and just below it. One that cannot
// be read is left out, since they only give rise to advice.
func All(fsys fs.FS) []File { return collect(fsys, ".", maxDepth) }

func collect(fsys fs.FS, dir string, depth int) (files []File) {
	entries, _ := fs.ReadDir(fsys, dir)
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		switch {
		case entry.IsDir() && depth > 0 && mayHoldOurs(entry.Name()):
			files = append(files, collect(fsys, name, depth-1)...)
		case !entry.IsDir() && IsName(entry.Name()):
			if text, err := splice.Read(fsys, name); err == nil {
				files = append(files, File{Path: name, Steps: parse(text)})
			}
		}
	}
	return files
}

func mayHoldOurs(dir string) bool {
	//rules:allow-name the reader is shared, and these are large in any project
	installed := dir == "node_modules" || dir == "vendor" || dir == "target"
	return !installed && (dir[0] != '.' || dir == ".docker" || dir == ".devcontainer")
}

// IsName reports whether a base name is a Dockerfile's.
func IsName(name string) bool {
	parts := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r == '.' || r == '-' || r == '_' })
	if len(parts) == 0 {
		return false
	}
	named := func(part string) bool { return part == "dockerfile" || part == "containerfile" }
	last := parts[len(parts)-1]
	return named(last) || named(parts[0]) && last != "dockerignore" && last != "md"
}

var hereDocument = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`<<-?["']?([A-Za-z_]\w*)`) })

func parse(text string) (steps []Step) {
	var pending, terminator string
	start := 0
	for i, line := range strings.Split(strings.TrimPrefix(text, splice.BOM), "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		if pending == "" {
			start = i + 1
		}
		if rest, continued := strings.CutSuffix(line, `\`); continued {
			pending += rest + " "
			continue
		}
		pending += line
		if match := hereDocument().FindStringSubmatch(line); match != nil && terminator == "" {
			terminator = match[1]
		}
		if terminator != "" && line != terminator {
			pending += " ; "
			continue
		}
		steps = append(steps, newStep(start, pending))
		pending = ""
		terminator = ""
	}
	return steps
}

func newStep(line int, text string) Step {
	words := strings.Fields(text)
	step := Step{Line: line, Verb: strings.ToUpper(words[0])}
	for words = words[1:]; len(words) > 0 && strings.HasPrefix(words[0], "--"); words = words[1:] {
		step.Flags = append(step.Flags, words[0])
	}
	if err := json.Unmarshal([]byte(strings.Join(words, " ")), &step.Words); err != nil {
		step.Words = words // the shell form
	}
	return step
}

// Commands splits a script into the words of its simple commands.
func Commands(script string) (commands [][]string) {
	separates := func(r rune) bool { return strings.ContainsRune(";&|()\n", r) }
	for command := range strings.FieldsFuncSeq(script, separates) {
		words := strings.Fields(strings.NewReplacer(`"`, "", "'", "").Replace(command))
		for len(words) > 0 && leadsIn(words[0]) {
			words = words[1:]
		}
		if len(words) > 0 {
			words[0] = path.Base(words[0])
			commands = append(commands, words)
		}
	}
	return commands
}

// leadsIn reports whether a word may come before a command's program.
func leadsIn(word string) bool {
	switch word {
	case "then", "else", "do", "env", "exec", "sudo", "time", "sh", "bash", "-c":
		return true
	}
	return strings.Contains(word, "=")
}

// flag returns the value of a step's flag, or "".
func (s Step) flag(name string) string {
	for _, flag := range s.Flags {
		if value, ok := strings.CutPrefix(flag, "--"+name+"="); ok {
			return value
		}
	}
	return ""
}
