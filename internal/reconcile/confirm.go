package reconcile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/txn"
)

// confirmAll holds the jobs against what the staged locks say. A format's own
// word on what it did counts for nothing.
func (p *planner) confirmAll(wayBack *ecosystems.Ledger, jobs []*job, after *survey.Ecosystem) error {
	var claims []driver.Claim
	for _, j := range index.Filter(jobs, (*job).pinning) {
		claim := driver.Claim{Package: j.pkg, Mode: j.mode(), UUID: j.Patch.UUID, Files: j.Patch.List()}
		if wiring := wayBack.Vendored[j.pkg]; wiring != nil {
			claim.Edits = wiring.Edits
		}
		claims = append(claims, claim)
	}
	doubts, err := after.Doubts(claims)
	if err != nil {
		return err
	}
	named := p.mentionsIn(after)
	for _, j := range jobs {
		if j.pinning() {
			j.heed(doubts[p.Key(j.pkg)])
		}
		switch {
		case j.spoiled:
		case j.pinning() && j.Pin != PinNative:
			p.confirmPinned(j, after.EntriesOf(j.pkg))
		default:
			confirmUnpinned(j, after.EntriesOf(j.pkg))
		}
		if !j.spoiled {
			j.fail(p.dropOldArtifacts(j, named))
		}
	}
	return nil
}

func (j *job) heed(doubts []driver.Doubt) {
	for _, d := range doubts {
		switch {
		case j.spoiled:
		case d.Kind != driver.HoldsBack:
			j.note(d.Problem)
		case j.Anew:
			j.lift(d.Problem)
		default:
			refusal := diag.New(d.Problem.Code, "%s", d.Problem.Msg).Fix("use --mode agent")
			if j.Was.Pinned {
				refusal = refusal.Fix("run `socket-patch fix`, then install")
			}
			if j.Pin == PinHosted {
				j.skip(refusal)
			} else {
				j.fail(refusal)
			}
		}
	}
}

func confirmUnpinned(j *job, after []ecosystems.Entry) {
	if i := slices.IndexFunc(after, survey.IsPin); i >= 0 {
		j.fail(diag.New(codes.RevertFailed, "%s still pins %s at %s", after[i].File, j.pkg, after[i].Key).
			Fix("restore that entry by hand"))
	}
}

func (p *planner) confirmPinned(j *job, after []ecosystems.Entry) {
	pins := index.Filter(after, survey.IsPin)
	wrong := func(e ecosystems.Entry) bool {
		return !slices.ContainsFunc(j.targets(), func(pin *ecosystems.Pin) bool {
			return e.Origin == pin.Mode && strings.EqualFold(e.UUID, pin.UUID)
		})
	}
	if len(pins) == 0 || slices.ContainsFunc(pins, wrong) || losesPin(p.Entries(j.pkg), after) {
		switch {
		case j.Anew && len(after) == 0:
			j.lift(errors.New("no lockfile has that release"))
		case j.Pin == PinHosted:
			j.skip(diag.New(codes.NotPinned, "%s could not be pinned and stays as it was", j.pkg))
		default:
			j.fail(diag.New(codes.VendorLockEntryNotRewritable,
				"%s could not be pinned in every lock entry and stays as it was", j.pkg).Fix("use --mode agent"))
		}
		return
	}
	if i := slices.IndexFunc(pins, func(e ecosystems.Entry) bool { return e.Stale != "" }); i >= 0 {
		j.note(diag.New(codes.PinNotInEffect, "the pin of %s is not in effect yet: %s", j.pkg, pins[i].Stale))
	}
	for _, c := range p.Copies(j.pkg) {
		if c.Owner != ecosystems.Unshared {
			continue
		}
		if _, err := p.tx.Lstat(c.Dir); absent(err) {
			j.note(diag.New(codes.VendorTakeover, "the pin takes the place of the patched copy in %s", c.Dir))
		}
	}
	j.Rewired = !j.alreadyPinned || j.Pin == PinVendored && !j.alreadyStored
	if i := slices.IndexFunc(after, survey.IsRegistry); i >= 0 && j.Pin == PinVendored {
		j.note(diag.New(codes.VendorMultipleLockfiles, "%s still gets the unpatched %s", after[i].File, j.pkg).
			Fix("keep one lockfile, or use --mode hosted"))
	}
}

// losesPin reports whether a lock that had a pin has gained a registry entry.
func losesPin(before, after []ecosystems.Entry) bool {
	return slices.ContainsFunc(index.Filter(before, survey.IsPin), func(pin ecosystems.Entry) bool {
		here := func(e ecosystems.Entry) bool { return survey.IsRegistry(e) && e.File == pin.File }
		return len(index.Filter(after, here)) > len(index.Filter(before, here))
	})
}

// confirmCopy checks, through the transaction, that a copy is still where and
// what the survey found. A prompt, a download or a wait for the lock may lie
// between the two, and an install or a link may have happened meanwhile.
func (p *planner) confirmCopy(j *job, c ecosystems.Copy) error {
	dir, err := p.tx.RealPath(c.Dir)
	if err == nil && dir != c.Dir {
		err = fmt.Errorf("it now leads to %s", dir)
	}
	if err == nil {
		err = p.checks.run(p.tx, j.eco, c)
	}
	if err != nil {
		return diag.New(codes.ProjectChanged, "%s was %s when this run began, but %w", c.Dir, c.Package, err).
			Fix("run this again")
	}
	return nil
}

// checks keeps each driver's Check, and with it what that has read.
type checks struct {
	mu     sync.Mutex // artifacts are built in parallel
	byType map[string]driver.Check
}

func (all *checks) run(tx *txn.Tx, eco *survey.Ecosystem, c ecosystems.Copy) error {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byType == nil {
		all.byType = map[string]driver.Check{}
	}
	if all.byType[eco.Type()] == nil {
		all.byType[eco.Type()] = eco.Confirm(tx)
	}
	return all.byType[eco.Type()](c)
}

func (all *checks) forget() { all.byType = nil }
