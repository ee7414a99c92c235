package cli

import (
	"strings"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/state/ledger"
	"github.com/socketpatch/socket-patch/internal/state/manifest"
	"github.com/socketpatch/socket-patch/txn"
)

// startManifest lets a hook tell a project with no patch yet from a copy that
// lacks its patches. A vendored ledger tells that too, and beside one an empty
// manifest would make `vendor` revert every entry.
func (a *app) startManifest(tx *txn.Tx, plan *driver.HookPlan) error {
	if !plan.NeedsManifest {
		return nil
	}
	m, err := manifest.Read(tx, a.project.ManifestPath)
	if err != nil || m.Exists() {
		return err
	}
	vendored, err := ledger.ReadVendored(tx)
	if err != nil {
		return err
	}
	for _, entry := range vendored.Entries {
		if !entry.Detached {
			return nil
		}
	}
	return tx.WriteFile(m.Path, []byte("{\n  \"patches\": {}\n}\n"), txn.InPhase(txn.Add))
}

func errPatchesLeftBehind(manifestPath string) error {
	return diag.New(codes.ManifestNotFound, "there is no %s, so this install is not patched", manifestPath).
		Fix("copy .socket here before the install, as with `COPY .socket .socket`; " +
			"if the project has no patches at all, run `socket-patch setup` and commit .socket")
}

// hookQuestion puts first what should be known before agreeing.
func hookQuestion(plan *driver.HookPlan, names []string) string {
	var question strings.Builder
	for _, w := range plan.Warnings {
		if w.Code == codes.HookInLibrary {
			question.WriteString(w.Msg + ". ")
		}
	}
	return question.String() + "Change " + strings.Join(names, ", ") + "?"
}
