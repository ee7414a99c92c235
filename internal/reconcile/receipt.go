package reconcile

import (
	"maps"
	"slices"
	"sync"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/state/receipt"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/txn"
)

// receipts reads each install directory's receipt once.
type receipts struct {
	mu     sync.Mutex
	byHome map[string]*receipt.Receipt
}

func (p *planner) receiptOf(home string) (*receipt.Receipt, error) {
	p.receipts.mu.Lock()
	defer p.receipts.mu.Unlock()
	if r := p.receipts.byHome[home]; r != nil {
		return r, nil
	}
	r, err := receipt.Read(p.tx, home)
	if err != nil {
		return nil, err
	}
	if p.receipts.byHome == nil {
		p.receipts.byHome = map[string]*receipt.Receipt{}
	}
	p.receipts.byHome[home] = r
	return r, nil
}

// revisions lists by file name what patches may have written to a copy.
type revisions map[string][]*receipt.Entry

// match returns the revision that left a file with this hash, or nil.
func (r revisions) match(name, hash string) *receipt.Entry {
	for _, e := range r[name] {
		if e.Patched == hash || e.Earlier != "" && e.Earlier == hash {
			return e
		}
	}
	return nil
}

// earlier draws on the receipt and on the records that the job replaces.
func (p *planner) earlier(j *job, c ecosystems.Copy) (revisions, error) {
	known := revisions{}
	if c.Home != "" {
		r, err := p.receiptOf(c.Home)
		if err != nil {
			return nil, err
		}
		for name, e := range r.Copies[receipt.Key(c)] {
			if e != nil && patch.IsLocal(name) {
				known[name] = append(known[name], e)
			}
		}
	}
	for _, old := range p.RecordsFor(j.pkg) {
		if old.UUID == j.Patch.UUID || survey.Variant(old.PURL) != survey.Variant(j.Patch.PURL) {
			continue
		}
		for _, f := range old.List() {
			entry := &receipt.Entry{Published: f.Before, Patched: f.After, Mode: f.BeforeMode}
			known[f.Name] = append(known[f.Name], entry)
		}
	}
	return known, nil
}

func (p *planner) stageReceipts(jobs []*job) error {
	var written []*CopyOutcome
	for _, j := range jobs {
		written = append(written, index.Filter(j.Copies, (*CopyOutcome).Changes)...)
	}
	byHome := index.By(written, func(out *CopyOutcome) string { return out.staged.Home })
	delete(byHome, "")
	for _, home := range slices.Sorted(maps.Keys(byHome)) {
		if err := p.stageReceipt(home, byHome[home]); err != nil {
			return err
		}
	}
	return nil
}

// stageReceipt orders the receipt around the files, so that at every point the
// user's bytes are in one or the other.
func (p *planner) stageReceipt(home string, copies []*CopyOutcome) error {
	old, err := p.receiptOf(home)
	if err != nil {
		return err
	}
	name := receipt.Path(home)
	gains := slices.ContainsFunc(copies, func(out *CopyOutcome) bool { return holdsEdits(entriesOf(out)) })
	loses := slices.ContainsFunc(copies, func(out *CopyOutcome) bool {
		return holdsEdits(old.Copies[receipt.Key(out.staged)])
	})
	next := old.Clone()
	for _, out := range copies {
		entries := entriesOf(out)
		for file, e := range old.Copies[receipt.Key(out.staged)] {
			// Written early, the receipt cannot give up an edit that is not back yet.
			// The entry is void once it is.
			if gains && entries[file] == nil && isEdit(e) {
				entries[file] = e
			}
		}
		next.Set(out.staged, entries)
	}
	phase, group := txn.Switch, name
	switch {
	case gains:
		phase = txn.Add
	case loses || len(next.Copies) == 0:
		phase = txn.Clean
	}
	if gains || loses {
		group = editsGroup(home)
	}
	if len(next.Copies) == 0 {
		return p.put(name, nil, txn.InPhase(phase), txn.Reinstallable(group))
	}
	text, err := jsonedit.Encode(next)
	if err != nil {
		return err
	}
	return p.put(name, []byte(text), txn.InPhase(phase), txn.Reinstallable(group), txn.ReplaceLink())
}

func entriesOf(out *CopyOutcome) map[string]*receipt.Entry {
	entries := map[string]*receipt.Entry{}
	for _, f := range out.Files {
		if f.receipt != nil {
			entries[f.Name] = f.receipt
		}
	}
	return entries
}

func isEdit(e *receipt.Entry) bool { return e != nil && e.Displaced != nil }

func holdsEdits(entries map[string]*receipt.Entry) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(entries)), isEdit)
}

// editsGroup ties a receipt to the copies whose edits it holds. Recovery then
// finishes all of them or leaves all alone, and never drops the only place that
// has the user's bytes.
func editsGroup(home string) string { return "the packages in " + home + " that you had edited" }

// groupOf returns the group of a copy's files: a reinstall after a crash drops all of it.
func (p *planner) groupOf(j *job, out *CopyOutcome) (string, error) {
	if out.Home != "" {
		old, err := p.receiptOf(out.Home)
		if err != nil {
			return "", err
		}
		if holdsEdits(entriesOf(out)) || holdsEdits(old.Copies[receipt.Key(out.Copy)]) {
			return editsGroup(out.Home), nil
		}
	}
	return j.pkg.String() + " at " + out.Dir, nil
}
