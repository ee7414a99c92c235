package packagelock

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/txn"
)

const (
	npmrc     = ".npmrc"
	allowLine = "allow-remote=all"
	allowKind = "redirect_npmrc_allow_remote"
)

// allowRemote lets npm 12 install from a URL, which it refuses by default.
func allowRemote(d *ecosystems.Draft) error {
	text, encode, err := readRC(d, npmrc)
	action := "added"
	if errors.Is(err, fs.ErrNotExist) {
		action = "created"
	} else if err != nil {
		return err
	}
	if value, set := setting(text, "allow-remote"); set {
		if value != "all" {
			d.Warn(diag.New(codes.RedirectNPMAllowRemote, "%s sets allow-remote=%s, so npm 12 will refuse the hosted patches", npmrc, value).
				Fix("set it to all, or use --mode vendored"))
		}
		return nil
	}
	d.Ledger.Hosted = append(slices.DeleteFunc(d.Ledger.Hosted, isAllowEdit),
		ecosystems.Edit{File: npmrc, Kind: allowKind, Action: action, Key: "allow-remote", New: json.RawMessage(`"all"`)})
	d.Warn(diag.New(codes.RedirectNPMAllowRemote,
		"%s gains %s, which npm 12 needs for hosted patches; it lets any dependency install from a URL", npmrc, allowLine).
		Fix("commit it with the lockfile, or use --mode vendored to keep npm's default"))
	return d.WriteFile(npmrc, encode(withAllowLine(text)), txn.InPhase(ecosystems.Before), txn.Secret())
}

// withAllowLine keeps the line above any [section], which would swallow it.
func withAllowLine(text string) string {
	top := topLevel(text)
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
	text, encode, err := readRC(d, npmrc)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	switch rest := splice.RemoveLine(text, allowLine); {
	case created && rest == "":
		return d.Remove(npmrc, txn.InPhase(ecosystems.After), txn.Secret())
	case i >= 0:
		return d.WriteFile(npmrc, encode(rest), txn.InPhase(ecosystems.After), txn.Secret())
	}
	return nil
}

func isAllowEdit(e ecosystems.Edit) bool { return e.Kind == allowKind }

// warnIfStripped looks where npm would for the setting that erases pins.
func warnIfStripped(d *ecosystems.Draft) {
	const key = "omit-lockfile-registry-resolved"
	env := func(name string) string {
		return cmp.Or(d.Project.Getenv(name), d.Project.Getenv(strings.ToUpper(name)))
	}
	where, value := "the environment", env("npm_config_"+strings.ReplaceAll(key, "-", "_"))
	user := cmp.Or(env("npm_config_userconfig"), filepath.Join(cmp.Or(env("home"), env("userprofile")), npmrc))
	for _, name := range []string{npmrc, filepath.ToSlash(user)} {
		if value == "" {
			text, _, _ := readRC(d.Project.Disk, name) // npm too passes over a file it cannot read
			value, _ = setting(text, key)
			where = name
		}
	}
	if value == "true" {
		d.Warn(diag.New(codes.NPMResolvedOmitted, "%s sets %s=true, so the next `npm install` will erase these pins", where, key).
			Fix("add %s=false to the project's %s", key, npmrc))
	}
}

// readRC returns an rc file and the way back to its form, as npm also takes a
// bare carriage return for a line's end.
func readRC(fsys fs.FS, name string) (text string, encode func(string) []byte, err error) {
	text, err = splice.Read(fsys, name)
	eol := "\n"
	if strings.Contains(text, "\r") && !strings.Contains(text, "\n") {
		eol = "\r"
	}
	return strings.ReplaceAll(text, eol, "\n"), func(text string) []byte { return []byte(strings.ReplaceAll(text, "\n", eol)) }, err
}

// setting returns a key's last value in an rc file.
func setting(text, key string) (value string, set bool) {
	for line := range strings.Lines(strings.TrimPrefix(topLevel(text), splice.BOM)) {
		if i := strings.IndexAny(line, ";#"); i >= 0 {
			line = line[:i]
		}
		if k, v, hasValue := strings.Cut(line, "="); strings.TrimSpace(k) == key {
			value, set = strings.Trim(strings.TrimSpace(v), `"'`), true
			if !hasValue {
				value = "true"
			}
		}
	}
	return value, set
}

// topLevel returns the part of an rc file before its first [section].
func topLevel(text string) string {
	end := len(text) - len(strings.TrimPrefix(text, splice.BOM))
	for line := range strings.Lines(text[end:]) {
		if strings.HasPrefix(line, "[") {
			break
		}
		end += len(line)
	}
	return text[:end]
}
