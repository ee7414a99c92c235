package packagelock

import (
	"encoding/json"
	"errors"
	"io/fs"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/npmrc"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/txn"
)

const (
	rcName    = npmrc.Name
	allowLine = "allow-remote=all"
	allowKind = "redirect_npmrc_allow_remote"
)

// allowRemote lets npm 12 install from a URL, which it refuses by default.
func allowRemote(d *ecosystems.Draft) error {
	text, encode, err := npmrc.Read(d, rcName)
	action := "added"
	if errors.Is(err, fs.ErrNotExist) {
		action = "created"
	} else if err != nil {
		return err
	}
	if value, set := npmrc.Value(text, "allow-remote"); set {
		if value != "all" {
			d.Warn(diag.New(codes.RedirectNPMAllowRemote, "%s sets allow-remote=%s, so npm 12 will refuse the hosted patches", rcName, value).
				Fix("set it to all, or use --mode vendored"))
		}
		return nil
	}
	d.Ledger.Hosted = append(slices.DeleteFunc(d.Ledger.Hosted, isAllowEdit),
		ecosystems.Edit{File: rcName, Kind: allowKind, Action: action, Key: "allow-remote", New: json.RawMessage(`"all"`)})
	d.Warn(diag.New(codes.RedirectNPMAllowRemote,
		"%s gains %s, which npm 12 needs for hosted patches; it lets any dependency install from a URL", rcName, allowLine).
		Fix("commit it with the lockfile, or use --mode vendored to keep npm's default"))
	return d.WriteFile(rcName, encode(withAllowLine(text)), txn.InPhase(ecosystems.Before), txn.Secret())
}

// withAllowLine keeps the line above any [section], which would swallow it.
func withAllowLine(text string) string {
	top := npmrc.TopLevel(text)
	if top == text {
		return splice.AppendLine(text, allowLine)
	}
	return top + allowLine + splice.EOL(text) + text[len(top):]
}

// disallowRemote takes back what allowRemote did. Pins that no ledger records
// come from a client that keeps none; a file of just our line is then its work.
func disallowRemote(d *ecosystems.Draft, unrecorded bool) error {
	i := slices.IndexFunc(d.Ledger.Hosted, isAllowEdit)
	if i < 0 && !unrecorded {
		return nil
	}
	created := i < 0 || d.Ledger.Hosted[i].Action == "created"
	d.Ledger.Hosted = slices.DeleteFunc(d.Ledger.Hosted, isAllowEdit)
	text, encode, err := npmrc.Read(d, rcName)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	switch rest := splice.RemoveLine(text, allowLine); {
	case created && rest == "":
		return d.Remove(rcName, txn.InPhase(ecosystems.After), txn.Secret())
	case i >= 0:
		return d.WriteFile(rcName, encode(rest), txn.InPhase(ecosystems.After), txn.Secret())
	}
	return nil
}

func isAllowEdit(e ecosystems.Edit) bool { return e.Kind == allowKind }

// warnIfStripped looks where npm would for the setting that erases pins.
func warnIfStripped(d *ecosystems.Draft) {
	const key = "omit-lockfile-registry-resolved"
	if setting := npmrc.Lookup(d.Project, key); setting.Value == "true" {
		d.Warn(diag.New(codes.NPMResolvedOmitted,
			"%s sets %s=true, so the next `npm install` will erase these pins", setting.Where, key).
			Fix("add %s=false to the project's %s", key, rcName))
	}
}
