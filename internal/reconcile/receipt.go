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
		if e.Patched == hash {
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
			known[f.Name] = append(known[f.Name], &receipt.Entry{Published: f.Before, Patched: f.After})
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

func (p *planner) stageReceipt(home string, copies []*CopyOutcome) error {
	old, err := p.receiptOf(home)
	if err != nil {
		return err
	}
	next := old.Clone()
	phase := txn.Switch
	for _, out := range copies {
		entries := map[string]*receipt.Entry{}
		for _, f := range out.Files {
			if f.receipt == nil {
				continue
			}
			entries[f.Name] = f.receipt
			if f.receipt.Displaced != nil {
				phase = txn.Add // the user's bytes are safe before they are overwritten
			}
		}
		next.Set(out.staged, entries)
	}
	name := receipt.Path(home)
	if len(next.Copies) == 0 {
		return p.put(name, nil, txn.InPhase(txn.Clean), txn.Reinstallable(name))
	}
	text, err := jsonedit.Encode(next)
	if err != nil {
		return err
	}
	return p.put(name, []byte(text), txn.InPhase(phase), txn.Reinstallable(name), txn.ReplaceLink())
}
