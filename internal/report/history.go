package report

import (
	"strconv"
	"strings"
	"time"

	"github.com/socketpatch/socket-patch/txn"
)

// History is the result of history and of undo.
type History struct {
	*Envelope
	Transactions []Transaction `json:"transactions"`
	// SetAside has the new names of damaged parts of the history.
	SetAside []string `json:"setAside,omitempty"`

	// Detailed lists each file in the text form.
	Detailed bool `json:"-"`
}

// A Transaction is one finished command.
type Transaction struct {
	ID       string       `json:"id"`
	Time     time.Time    `json:"time"`
	Command  string       `json:"command"`
	Packages []string     `json:"packages"`
	Outcome  string       `json:"outcome"`
	Files    []FileChange `json:"files"`
}

// NewHistory starts the report.
func NewHistory(command string, dryRun bool) *History {
	return &History{Envelope: NewEnvelope(command, dryRun), Transactions: []Transaction{}}
}

// AddEntry reports a transaction, with the diffs that FileChanges gives for wanted.
func (h *History) AddEntry(e txn.Entry, wanted func(name string) bool) error {
	files, err := FileChanges(e.Changes, wanted)
	packages := append([]string{}, e.Annotations["packages"]...)
	h.Transactions = append(h.Transactions, Transaction{
		ID:       e.ID,
		Time:     e.Time.UTC().Truncate(time.Second),
		Command:  e.Label,
		Packages: packages,
		Outcome:  e.Outcome.String(),
		Files:    files,
	})
	return err
}

func (t Transaction) when() string { return t.Time.Local().Format(time.DateTime) }

// String names the transaction in a sentence.
func (t Transaction) String() string {
	return "`" + t.Command + "` of " + t.when() + " (" + t.ID + ", " + Count(len(t.Files), "file") + ")"
}

// Print implements Report.
func (h *History) Print(p *Printer) {
	switch {
	case len(h.Transactions) == 0 || h.Command == "undo":
	case h.Detailed:
		h.Transactions[0].print(p)
	default:
		rows := [][]string{{"ID", "TIME", "COMMAND", "OUTCOME", "FILES", "PACKAGES"}}
		for _, t := range h.Transactions {
			files := strconv.Itoa(len(t.Files))
			rows = append(rows, []string{t.ID, t.when(), t.Command, t.Outcome, files, brief(t.Packages)})
		}
		p.Table(rows)
	}
	h.Envelope.Print(p)
}

func (t Transaction) print(p *Printer) {
	p.Say("%s, %s", t, t.Outcome)
	if len(t.Packages) > 0 {
		p.Say("Packages: %s", strings.Join(t.Packages, ", "))
	}
	p.Say("")
	for _, file := range t.Files {
		p.Say("  %-8s  %s", file.Action, file.Path)
	}
	p.Say("")
	p.Diffs(t.Files)
}
