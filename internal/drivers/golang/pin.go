package golang

import (
	"cmp"
	"encoding/json"
	"strings"

	"golang.org/x/mod/module"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/txn"
)

// The names that the reference client uses in the ledgers.
const (
	kindVendored = "go_replace"
	kindHosted   = "redirect_golang_replace"
	kindSums     = "redirect_golang_gosum"
	kindPruned   = "redirect_golang_gosum_prune"

	extraTookOver = "tookOverGoPatches"
)

// extraSums keeps the hashes of a vendored module, which `go mod tidy` drops.
const extraSums = "goSum"

// An editor changes one project's directives and sums.
type editor struct {
	*build
	d    *ecosystems.Draft
	sums *sumFile
	// hosted is the hosted ledger as the editor found it.
	hosted *hostedEdits
	// vacated has the directories that held a copy which is now removed.
	vacated map[string]bool
}

// edit runs change and then stages the directives, and go.sum in the given phase.
func edit(d *ecosystems.Draft, phase txn.Phase, change func(editor) error) error {
	e, err := openEditor(d)
	if err != nil {
		return err
	}
	if err := change(e); err != nil {
		return err
	}
	return e.save(phase)
}

func openEditor(d *ecosystems.Draft) (editor, error) {
	b, err := load(d, d.Project.Root)
	if err != nil {
		return editor{}, err
	} else if b == nil {
		return editor{}, diag.New(codes.RedirectGolangNoGoMod, "the project has no go.mod").
			Fix("run this in the module's directory")
	}
	if b.isWorkspace() {
		b.resolve(cacheOf(d.Project))
	}
	sums, err := readSumFile(d, b.main.sumName())
	return editor{build: b, d: d, sums: sums, hosted: &hostedEdits{ledger: d.Ledger}, vacated: map[string]bool{}}, err
}

func (e editor) save(sumsPhase txn.Phase) error {
	if err := e.pruneCopies(); err != nil {
		return err
	}
	e.hosted.save()
	for _, f := range e.files {
		if err := f.save(e.d); err != nil {
			return err
		}
	}
	return e.sums.save(e.d, sumsPhase)
}

func (format) Pin(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	return edit(d, ecosystems.Before, func(e editor) error {
		for _, pin := range pins {
			if err := e.pin(pin); err != nil {
				return err
			}
		}
		return nil
	})
}

func (e editor) pin(pin *ecosystems.Pin) error {
	m := e.moduleFor(pin.Package)
	problem := e.obstacle(m)
	switch {
	case problem == nil && pin.Mode == ecosystems.Hosted:
		return e.host(pin, m)
	case problem == nil:
		return e.vendor(pin, m)
	}
	problem.Code = refusalCode(problem.Code == codes.ReplaceConflict, pin.Mode)
	pin.Refuse(problem)
	if pin.Mode == ecosystems.Hosted && e.selected[m.Path] != m.Version {
		_, err := e.drop(m, ecosystems.Hosted) // the build has left it behind
		return err
	}
	return nil
}

func refusalCode(replacedByUser bool, mode ecosystems.Origin) string {
	switch {
	case replacedByUser && mode == ecosystems.Hosted:
		return codes.RedirectGolangReplaceConflict
	case replacedByUser:
		return codes.VendorReplaceConflict
	case mode == ecosystems.Hosted:
		return codes.RedirectGolangVersionMismatch
	}
	return codes.VendorVersionMismatch
}

func (e editor) vendor(pin *ecosystems.Pin, m module.Version) error {
	target := module.Version{Path: "./" + pin.Location}
	former, found := e.ours(m)
	if changed, err := e.point(m, target); !changed || err != nil {
		return err
	}
	edit := ecosystems.Edit{
		File: e.main.name, Kind: kindVendored, Action: "added", Key: m.Path, New: quote(target.Path),
	}
	extra := map[string]json.RawMessage{}
	if found && former.isAgent() {
		edit.Action = "rewritten"
		edit.Original = quote(former.New.Path)
		extra[extraTookOver] = []byte("true")
	}
	if lines := e.sums.of(m); lines != "" {
		extra[extraSums] = quote(lines)
	}
	e.record(pin, edit)
	e.d.Ledger.Vendored[pin.Package].Extra = extra
	return nil
}

func (e editor) host(pin *ecosystems.Pin, m module.Version) error {
	target, lines, problem := hostedModule(pin)
	if problem != nil {
		pin.Warn(problem)
		return nil
	}
	changed, err := e.point(m, target)
	if err != nil {
		return err
	}
	if changed {
		e.record(pin, ecosystems.Edit{
			File: e.main.name, Kind: kindHosted, Action: "added", Key: m.Path, New: quote(directiveLine(m, target)),
		})
	}
	if e.sums.of(target) != lines {
		e.sums.remove(target)
		e.sums.add(lines)
		e.record(pin, ecosystems.Edit{
			File: e.sums.name, Kind: kindSums, Action: "added", Key: target.String(), New: quote(lines),
		})
	}
	if pruned := e.sums.prune(m); pruned != "" {
		e.record(pin, ecosystems.Edit{
			File: e.sums.name, Kind: kindPruned, Action: "removed", Key: m.String(), Original: quote(pruned),
		})
	}
	return nil
}

// hostedModule returns the patch server's module and its lines for go.sum.
// With both lines there, the go command asks no checksum database.
func hostedModule(pin *ecosystems.Pin) (target module.Version, sums string, problem *ecosystems.Problem) {
	override := cmp.Or(pin.Override, &ecosystems.Override{})
	ids := override.Identifiers
	target = module.Version{Path: ids["goModulePath"], Version: ids["goModuleVersion"]}
	zipHash := cmp.Or(ids["goZipDirhashH1"], pin.Digests.DirhashH1)
	modHash := cmp.Or(ids["goModH1"], pin.Digests.GoModH1)
	switch _, _, err := escape(target); {
	case override.Kind != "goproxy":
		problem = diag.New(codes.RedirectGolangUnsupported, "the patch service has no module for %s", pin.Package)
	case target.Path == "" || target.Version == "":
		problem = diag.New(codes.RedirectGolangMissingModule,
			"the patch service did not name its module for %s", pin.Package)
	case err != nil || module.CanonicalVersion(target.Version) != target.Version:
		problem = diag.New(codes.RedirectGolangUnsafeCoords,
			"the patch service named %q, which is not a module and a version", target)
	case !strings.EqualFold(hostedUUID(target.Path), pin.UUID):
		problem = diag.New(codes.RedirectGolangUntrustedModulePath,
			"the patch service named %s in place of %s%s", target.Path, hostedPrefix, pin.UUID)
	case !isH1(zipHash) || !isH1(modHash):
		problem = diag.New(codes.RedirectGolangMissingIntegrity,
			"the patch service did not give both go.sum hashes for %s", pin.Package)
	default:
		return target, sumLines(target, zipHash, modHash), nil
	}
	return target, "", problem.Fix("use --mode vendored")
}

// point makes our directive for m replace it with target. One for another
// version stays, until its own patch is dropped.
func (e editor) point(m, target module.Version) (changed bool, err error) {
	r, ok := e.ours(m)
	switch {
	case !ok:
		e.main.add(m, target)
		return true, nil
	case r.Old == m && r.New == target:
		return false, nil
	}
	r.rewrite(m, target)
	if r.New == target {
		return true, nil
	}
	return true, e.release(r)
}

func (e editor) record(pin *ecosystems.Pin, edit ecosystems.Edit) {
	edits := e.d.Ledger.Edits(pin)
	*edits = append(*edits, edit)
}

func quote(s string) json.RawMessage { return json.RawMessage(jsonedit.Quote(s)) }
