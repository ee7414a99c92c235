package dockerfile

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/text/splice"
)

// A Need is a directory that must be in an image before its install.
type Need struct {
	// Installs reports whether a simple command installs the project's
	// dependencies. The first word is the program's base name.
	Installs func(words []string) bool
	// Manifests are patterns for the files that such a command reads.
	Manifests []string
	// Dir is named from the project's root.
	Dir string
	// AtRoot is set if the root need not have a manifest, so that Dir may lie above the first one copied.
	AtRoot bool
}

// LeavesBehind warns of each install in a Dockerfile that has the project's
// manifests and not need.Dir, and of an ignore file that hides that directory.
func LeavesBehind(fsys fs.FS, need Need) (warnings []*ecosystems.Problem) {
	var ignoreFiles []string
	for _, file := range All(fsys) {
		if hasOwnProject(fsys, path.Dir(file.Path), need) {
			continue
		}
		found, installs := file.check(need)
		warnings = append(warnings, found...)
		if name := ignoreFileOf(fsys, file.Path); installs && !slices.Contains(ignoreFiles, name) {
			ignoreFiles = append(ignoreFiles, name)
		}
	}
	for _, name := range ignoreFiles {
		if text, err := splice.Read(fsys, name); err == nil && ignores(text, need.Dir) {
			warnings = append(warnings, diag.New(codes.DeployLeavesPatches,
				"%s keeps %s out of container builds, which need it to install", name, need.Dir).
				Fix("add the line `!%s` at its end", need.Dir))
		}
	}
	return warnings
}

// hasOwnProject reports whether a directory below the root has patches of its own.
func hasOwnProject(fsys fs.FS, dir string, need Need) bool {
	_, err := fs.Stat(fsys, path.Join(dir, need.Dir))
	return dir != "." && err == nil
}

// A stage is what one FROM has gathered so far.
type stage struct {
	// manifest is the source of the step that brought one, and into its destination.
	manifest, into string
	hasDir         bool
}

func (f File) check(need Need) (warnings []*ecosystems.Problem, installs bool) {
	stages := map[string]*stage{}
	current := &stage{}
	for _, step := range f.Steps {
		switch {
		case step.Verb == "FROM" && len(step.Words) > 0:
			current = new(*cmp.Or(stages[strings.ToLower(step.Words[0])], &stage{}))
			if len(step.Words) == 3 {
				stages[strings.ToLower(step.Words[2])] = current
			}
		case step.Verb == "COPY" || step.Verb == "ADD":
			current.copy(step, need)
		case step.Verb == "RUN":
			commands := Commands(strings.Join(step.Words, " "))
			during := current.withMounts(step, need)
			if !slices.ContainsFunc(commands, need.Installs) {
				continue
			}
			installs = true
			if during.manifest != "" && !during.hasDir {
				warnings = append(warnings, diag.New(codes.DeployLeavesPatches,
					"line %d of %s installs before %s is copied, so the patches are missing there",
					step.Line, f.Path, need.Dir).Fix("add the line `%s` above it", during.copyLine(need)))
				current.hasDir = true // that line serves the later steps too
			}
		}
	}
	return warnings, installs
}

// copyLine puts the directory beside the manifest, in the image as in the build's context.
func (s stage) copyLine(need Need) string {
	if need.AtRoot {
		up := strings.Repeat("../", strings.Count(s.manifest, "/"))
		return "COPY " + need.Dir + " " + path.Join(s.into, up, need.Dir)
	}
	return "COPY " + path.Join(path.Dir(s.manifest), need.Dir) + " " + path.Join(s.into, need.Dir)
}

func (s *stage) copy(step Step, need Need) {
	if len(step.Words) < 2 {
		return
	}
	last := len(step.Words) - 1
	for _, source := range step.Words[:last] {
		s.receive(source, step.Words[last], need, step.flag("from") != "")
	}
}

// withMounts returns the stage as one RUN sees it.
func (s stage) withMounts(step Step, need Need) stage {
	for _, flag := range step.Flags {
		options := map[string]string{"type": "bind", "source": "."}
		for option := range strings.SplitSeq(strings.TrimPrefix(flag, "--mount="), ",") {
			key, value, _ := strings.Cut(option, "=")
			options[key] = value
		}
		if strings.HasPrefix(flag, "--mount=") && options["type"] == "bind" {
			target := cmp.Or(options["target"], options["dst"], options["destination"])
			s.receive(cmp.Or(options["src"], options["source"]), target, need, options["from"] != "")
		}
	}
	return s
}

func (s *stage) receive(source, destination string, need Need, fromStage bool) {
	source = path.Clean(source)
	isManifest := func(name string) bool { return overlaps(name, path.Base(source)) }
	switch {
	case source == "." && !fromStage, source == "*", strings.Contains("/"+source+"/", "/"+need.Dir+"/"):
		s.hasDir = true
	case strings.HasPrefix(need.Dir, source+"/"):
		s.hasDir = true
	case !slices.ContainsFunc(need.Manifests, isManifest):
	case s.manifest == "" || strings.Count(source, "/") < strings.Count(s.manifest, "/"):
		s.manifest = source
		s.into = destination
		if slices.ContainsFunc(need.Manifests, func(m string) bool { return overlaps(m, path.Base(destination)) }) {
			s.into = path.Dir(destination)
		}
		if fromStage {
			s.manifest = path.Base(source)
		}
	}
}

// overlaps reports whether either of two names, taken as a pattern, matches the other.
func overlaps(a, b string) bool {
	return doublestar.MatchUnvalidated(a, b) || doublestar.MatchUnvalidated(b, a)
}

func ignoreFileOf(fsys fs.FS, dockerfile string) string {
	for _, name := range []string{dockerfile + ".dockerignore", ".containerignore"} {
		if _, err := fs.Stat(fsys, name); err == nil {
			return name
		}
	}
	return ".dockerignore"
}

// ignores reports whether the last rule that matches a directory, or one above it, excludes it.
func ignores(rules, dir string) (ignored bool) {
	for line := range strings.Lines(strings.TrimPrefix(rules, splice.BOM)) {
		pattern, kept := strings.CutPrefix(strings.TrimSpace(line), "!")
		pattern = strings.TrimPrefix(path.Clean(pattern), "/")
		if doublestar.MatchUnvalidated(pattern, dir) || doublestar.MatchUnvalidated(pattern+"/**", dir) {
			ignored = !kept
		}
	}
	return ignored
}
