package histories

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// A report is what status said.
type report struct {
	green         bool
	releases      set // those that have a patch
	hasAgentPatch bool
}

// A use is one package as it was loaded.
type use struct {
	parent  string
	release Release
	state   string
}

// An outcome is what an install loads, or why it does not.
type outcome struct {
	asks Asks
	uses []use
	err  error
}

func (w *world) askStatus() error {
	r := w.TryExec(testkit.Binary(w.t), "status", "--json")
	if r.Code > 1 {
		return fmt.Errorf("a command broke down: status exited with %d\n%s", r.Code, r.Output())
	}
	w.reported = report{green: r.Code == 0, releases: set{}}
	for _, event := range r.JSON("events").Array() {
		for _, release := range catalog() {
			if event.Get("purl").Str == w.Steps.PURL(release.Name, release.Version) {
				w.reported.releases[release.ID()] = true
			}
		}
		w.reported.hasAgentPatch = w.reported.hasAgentPatch || event.Get("details.mode").Str == "agent"
	}
	fmt.Fprintf(w.transcript, "# status exits with %d for %v\n", r.Code, slices.Sorted(maps.Keys(w.reported.releases)))
	maps.Copy(w.protected, w.reported.releases)
	return nil
}

// check holds status to its word.
func (w *world) check(ignoreAdvice bool) error {
	if err := w.askStatus(); err != nil {
		return err
	}
	if !w.reported.green {
		if ignoreAdvice {
			return nil
		}
		if err := w.mend(); err != nil {
			return err
		}
	}
	return w.checkGreen()
}

// mend follows the advice of status. Nobody can know what a held-back upgrade brings until it is installed, so only
// then may there be a second round.
func (w *world) mend() error {
	w.counts.mended++
	before := w.checkedIn()
	if err := w.followAdvice(); err != nil || w.reported.green {
		return err
	}
	if clean := w.cleanInstall(before); w.unaccepted(clean) != nil || w.FailsIfHeldBack && clean.err != nil {
		w.counts.heldBack++
		if err := w.followAdvice(); err != nil || w.reported.green {
			return err
		}
	}
	return errors.New("the advice did not help: " + w.try(testkit.Binary(w.t), "status").Output())
}

func (w *world) followAdvice() error {
	said := w.try(testkit.Binary(w.t), "status").Output()
	if advice := regexp.MustCompile("(; then run )?`socket-patch ([^`]+)`").FindStringSubmatch(said); advice != nil {
		if afterAnInstall := advice[1] != ""; afterAnInstall {
			if err := w.Steps.Install(w.Project); err != nil {
				return fmt.Errorf("the advised install failed: %w", err)
			}
		}
		if _, err := w.socketPatch(strings.Fields(advice[2])); err != nil {
			return err
		}
	}
	if err := w.Steps.Install(w.Project); err != nil {
		return fmt.Errorf("the install after the advice failed: %w", err)
	}
	w.uninstalled = false
	if err := w.askStatus(); err != nil || w.reported.green {
		return err
	}
	_ = w.runHook(w.Project) // if it fails, status must say why
	return w.askStatus()
}

func (w *world) checkGreen() error {
	if len(w.history) == 1 {
		return nil // socket-patch has not run yet
	}
	present, clean := w.load(w.Project), w.cleanInstall(w.checkedIn())
	// Files that git or the user has left half settled may fail aloud, but may not load a flaw.
	presentFault, cleanFault := w.exposed(present), w.exposed(clean)
	if !w.uninstalled {
		presentFault = cmp.Or(presentFault, present.err, w.unaccepted(present))
	}
	if !w.uninstalled || len(w.reported.releases) > 0 {
		cleanFault = cmp.Or(cleanFault, clean.err, w.unaccepted(clean))
	}
	if cleanFault != nil {
		return fmt.Errorf("status is green, but in a clean install %w", cleanFault)
	}
	if presentFault != nil {
		return fmt.Errorf("status is green, but in the present install %w", presentFault)
	}
	if slices.ContainsFunc(clean.uses, func(u use) bool { return u.state == patched }) {
		w.counts.patched++
	}
	maps.DeleteFunc(w.protected, func(id string, _ bool) bool { return !w.reported.releases[id] && !clean.has(id) })
	return nil
}

func (o outcome) has(id string) bool {
	return slices.ContainsFunc(o.uses, func(u use) bool { return u.release.ID() == id })
}

// exposed finds a protected release that is loaded flawed, or that has given way to one with the same flaw.
func (w *world) exposed(o outcome) error {
	for id := range w.protected {
		for _, u := range o.uses {
			switch {
			case u.state != flawed:
			case u.release.ID() == id:
				return fmt.Errorf("a patch is not loaded: %s gets the flawed %s", u.parent, id)
			case u.release.Name == releaseOf(id).Name && !o.has(id):
				return fmt.Errorf("a patch is left behind: %s gets the flawed %s, not %s", u.parent, u.release.ID(), id)
			}
		}
	}
	return nil
}

// unaccepted finds a package that is loaded at a version which its parent does not ask for.
func (w *world) unaccepted(o outcome) error {
	for _, u := range o.uses {
		asks := o.asks
		if u.parent != "app" {
			asks = releaseOf(u.parent).Needs
		}
		if wanted := asks[u.release.Name]; !w.Selection.accepts(wanted, u.release.Version) {
			return fmt.Errorf("a version is held back: %s asks for %s and gets %s", u.parent, wanted, u.release.ID())
		}
	}
	return nil
}

func (w *world) load(p *Project) outcome {
	o := outcome{asks: w.Steps.Asks(p)}
	printed, err := w.Steps.Load(p)
	if err != nil {
		o.err = fmt.Errorf("the packages do not load: %w", err)
	}
	for line := range strings.Lines(printed) {
		if words := strings.Fields(line); len(words) == 3 && releaseOf(words[1]).Name != "" {
			o.uses = append(o.uses, use{parent: words[0], release: releaseOf(words[1]), state: words[2]})
		}
	}
	if err == nil && len(o.uses) < len(o.asks) {
		w.t.Fatalf("the project asks for %v, and Load printed:\n%s", o.asks, printed)
	}
	return o
}
