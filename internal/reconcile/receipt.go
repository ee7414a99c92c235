package reconcile

import (
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/txn"
)

// A receipt says what was written over which installed file. It tells an
// earlier revision of a patch from the user's edit, and keeps that edit.
//
// It lies in the install directory, so that it travels with a cached
// node_modules and goes with a reinstall. An entry counts only while its file
// still has the hash that it names.
type receipt struct {
	Version int `json:"version"`
	// Copies maps "PURL at DIR" to the entries by file name.
	Copies map[string]map[string]*receiptEntry `json:"copies"`
}

const (
	receiptName    = ".socket-patch.json"
	receiptVersion = 1
)

type receiptEntry struct {
	Published string  `json:"published"`
	Patched   string  `json:"patched"`
	Displaced *[]byte `json:"displaced,omitempty"`
	// Link is where the file led, if it was a symbolic link.
	Link string `json:"link,omitempty"`
}

func receiptKey(c ecosystems.Copy) string {
	return c.Package.String() + " at " + path.Join(".", strings.TrimPrefix(c.Dir, c.Home))
}

// receipts reads each install directory's receipt once.
type receipts struct {
	mu     sync.Mutex
	byHome map[string]*receipt
}

func (p *planner) receipt(home string) (*receipt, error) {
	p.receipts.mu.Lock()
	defer p.receipts.mu.Unlock()
	if r := p.receipts.byHome[home]; r != nil {
		return r, nil
	}
	r, name := &receipt{}, path.Join(home, receiptName)
	if _, err := jsonedit.Decode(p.tx, name, r); err != nil && !absent(err) {
		return nil, diag.New("", "%s is damaged (%w)", name, err).Fix("delete it, or install again")
	}
	if r.Version > receiptVersion {
		return nil, diag.New("", "%s has format version %d, and the newest known is %d", name, r.Version, receiptVersion).Fix("upgrade socket-patch")
	}
	if p.receipts.byHome == nil {
		p.receipts.byHome = map[string]*receipt{}
	}
	p.receipts.byHome[home] = r
	return r, nil
}

// revisions lists by file name what patches may have written to a copy.
type revisions map[string][]*receiptEntry

func (r revisions) match(f *FileOutcome) *receiptEntry {
	for _, e := range r[f.Name] {
		if e.Patched == f.Current {
			return e
		}
	}
	return nil
}

// earlier draws on the receipt and on the records that the job replaces.
func (p *planner) earlier(j *job, c ecosystems.Copy) (revisions, error) {
	known := revisions{}
	if c.Home != "" {
		r, err := p.receipt(c.Home)
		if err != nil {
			return nil, err
		}
		for name, e := range r.Copies[receiptKey(c)] {
			if e != nil && patch.IsLocal(name) {
				known[name] = append(known[name], e)
			}
		}
	}
	for _, old := range p.recorded(j.pkg) {
		if old.UUID == j.Patch.UUID || variant(old.PURL) != variant(j.Patch.PURL) {
			continue
		}
		for _, f := range old.List() {
			known[f.Name] = append(known[f.Name], &receiptEntry{Published: f.Before, Patched: f.After})
		}
	}
	return known, nil
}

// variant returns the qualifiers of a purl, which name a release variant.
func variant(purl string) string {
	_, qualifiers, _ := strings.Cut(purl, "?")
	return qualifiers
}

func (p *planner) stageReceipts(jobs []*job) error {
	next := map[string]*receipt{}
	phases := map[string]txn.Phase{}
	for _, j := range jobs {
		for _, out := range filter(j.Copies, (*CopyOutcome).Changes) {
			home := out.staged.Home
			if home == "" {
				continue
			}
			if next[home] == nil {
				old, err := p.receipt(home)
				if err != nil {
					return err
				}
				next[home] = &receipt{receiptVersion, map[string]map[string]*receiptEntry{}}
				maps.Copy(next[home].Copies, old.Copies)
			}
			if next[home].enter(out) {
				phases[home] = txn.Add // the user's bytes are safe before they are overwritten
			}
		}
	}
	for _, home := range slices.Sorted(maps.Keys(next)) {
		if err := p.stageReceipt(path.Join(home, receiptName), next[home], phases[home]); err != nil {
			return err
		}
	}
	return nil
}

// enter replaces a copy's entries, and reports whether they hold user bytes.
func (r *receipt) enter(out *CopyOutcome) (displaced bool) {
	entries := map[string]*receiptEntry{}
	for _, f := range out.Files {
		if f.receipt != nil {
			entries[f.Name], displaced = f.receipt, displaced || f.receipt.Displaced != nil
		}
	}
	if r.Copies[receiptKey(out.staged)] = entries; len(entries) == 0 {
		delete(r.Copies, receiptKey(out.staged))
	}
	return displaced
}

func (p *planner) stageReceipt(name string, r *receipt, phase txn.Phase) error {
	if len(r.Copies) == 0 {
		return p.put(name, nil, txn.InPhase(txn.Clean), txn.Reinstallable(name))
	}
	text, err := jsonedit.Encode(r)
	if err != nil {
		return err
	}
	return p.put(name, []byte(text), txn.InPhase(phase), txn.Reinstallable(name), txn.ReplaceLink())
}

// put writes a file or, given nil, makes sure that there is none.
func (p *planner) put(name string, data []byte, opts ...txn.Option) error {
	if data != nil {
		return p.tx.WriteFile(name, data, opts...)
	}
	if err := p.tx.Remove(name, opts...); !absent(err) {
		return err
	}
	return nil
}
