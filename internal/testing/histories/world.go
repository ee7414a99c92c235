package histories

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// A world is one history in progress.
type world struct {
	*lab
	*Project
	t       *testing.T
	history script
	fault   error

	hooked bool
	// protected are the releases whose patches the user relies on. One leaves when the user drops its patch, or when
	// it is no longer used and nothing flawed has taken its place.
	protected set
	// protectedAt has what each commit protects.
	protectedAt map[string]set
	// reported is what status last said.
	reported report
	// uninstalled is set while the project's files have changed in a way that calls for an install.
	uninstalled bool
}

// A set holds releases, as NAME@VERSION.
type set map[string]bool

// live runs a history up to its end or its first fault.
func (l *lab) live(t *testing.T, steps author) *world {
	w := &world{lab: l, t: t, protected: set{}, protectedAt: map[string]set{}}
	w.Project = l.newProject(t, l.cache, &strings.Builder{})
	for step := steps.next(w); step != ""; step = steps.next(w) {
		w.history = append(w.history, step)
		w.counts.steps++
		fmt.Fprintf(w.transcript, "\n=== %s\n", step)
		step, ignoreAdvice := strings.CutSuffix(step, unheeded)
		w.fault = w.take(strings.Fields(step))
		if w.fault == nil {
			// Nobody commits conflict markers.
			w.fault = w.check(ignoreAdvice && len(w.conflicts()) == 0)
		}
		if w.fault != nil {
			break
		}
		w.commit()
	}
	return w
}

func (w *world) take(words []string) error {
	switch words[0] {
	case "start":
		w.Exec("cp", "-a", w.starts[words[1]]+"/.", ".")
		w.hooked = slices.Contains(words, "hooked")
	case "socket-patch":
		return w.command(words[1:])
	case "branch":
		w.git("branch", "--force", w.otherBranch())
	case "checkout":
		w.git("checkout", "--quiet", w.otherBranch())
		w.protected = w.protectedBy("HEAD")
		w.uninstalled = true
	case "merge":
		return w.merge(words[1])
	default:
		w.manage(words)
	}
	return nil
}

// manage takes a step of the package manager's. If the tool refuses, the user puts the files back.
func (w *world) manage(words []string) {
	words = append(words, "", "")
	verb, name, wanted := words[0], words[1], Range(words[2])
	asks := w.Steps.Asks(w.Project)
	_, isDirect := asks[name]
	if wanted != "" {
		asks[name] = wanted
	}
	if !w.Selection.canSatisfy(asks) || !isDirect && (verb == "bump" || verb == "remove") {
		return
	}
	var err error
	switch verb {
	case "add":
		err = w.Steps.Add(w.Project, name, wanted)
	case "bump":
		err = errors.Join(w.Steps.Bump(w.Project, name, wanted), w.Steps.Install(w.Project))
	case "update":
		err = w.Steps.Update(w.Project, name)
	case "dedupe":
		err = w.Steps.Dedupe(w.Project)
	case "remove":
		err = w.Steps.Remove(w.Project, name)
	case "install":
		err = w.Steps.Install(w.Project)
	case "reinstall":
		w.git("clean", "--quiet", "--force", "-dX", "--exclude=!.socket/**")
		err = w.Steps.FrozenInstall(w.Project)
	default:
		w.t.Fatalf("there is no step %q", verb)
	}
	if err != nil {
		w.counts.refused++
		w.git("reset", "--quiet", "--hard")
		w.git("clean", "--quiet", "--force", "-d")
		w.uninstalled = true
		return
	}
	// Some tools install nothing when they find nothing to update.
	w.uninstalled = w.uninstalled && (verb == "update" || verb == "dedupe")
	if w.hooked {
		_ = w.runHook(w.Project) // if it fails, status must say why
	}
}

func (w *world) runHook(p *Project) error {
	if w.Hook == nil || !w.reported.hasAgentPatch {
		return nil
	}
	return p.Do(testkit.Binary(w.t), w.Hook...)
}

// command runs socket-patch, which may refuse. A package's name stands for what the command needs to identify it.
func (w *world) command(words []string) error {
	args := slices.Clone(words)
	dropped := func(string) bool { return false }
	switch verb := words[0]; {
	case verb == "get":
		args[1] = w.uuids[words[1]]
	case verb == "create":
		args[1] = w.NamePrefix + args[1]
		args = append(args, "--from", w.ownDiff, "--vuln", "CVE-2099-0001")
	case verb == "remove":
		id := words[1] + "@1.0.0"
		for _, other := range catalog() {
			if other.Name == words[1] && w.reported.releases[other.ID()] {
				id = other.ID()
			}
		}
		args[1] = w.Steps.PURL(releaseOf(id).Name, releaseOf(id).Version)
		dropped = func(other string) bool { return other == id }
	case verb == "rollback", verb == "undo", slices.Contains(words, "--revert"):
		dropped = func(string) bool { return true }
	}
	said, err := w.socketPatch(args)
	if err != nil {
		return err
	}
	// Whatever status still lists is protected again by the check.
	maps.DeleteFunc(w.protected, func(id string, _ bool) bool { return dropped(id) })
	w.uninstalled = w.uninstalled || !w.reported.green || words[0] == "undo"
	if words[0] == "undo" && strings.Contains(said.Stdout, "install again") {
		w.manage([]string{"install"})
	}
	return nil
}

// socketPatch runs a command that may change the project, though never what its manifest asks for.
func (w *world) socketPatch(args []string) (testkit.Result, error) {
	before := w.Steps.Asks(w.Project)
	r := w.try(testkit.Binary(w.t), append(args, "--yes")...)
	if r.Code > 1 {
		return r, fmt.Errorf("a command broke down: %s exited with %d", args[0], r.Code)
	}
	after := w.Steps.Asks(w.Project)
	for name, was := range before {
		if now, asked := after[name]; !asked || was != "" && now != "" && now != was {
			return r, fmt.Errorf("a command changed the manifest: %s was %q and is %q", name, was, now)
		}
	}
	return r, nil
}
