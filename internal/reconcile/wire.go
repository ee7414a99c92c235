package reconcile

import (
	"path"
	"slices"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/state/ledger"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/txn"
)

// This file stages native mode. Its ledger is read from the transaction at each
// step, so that a savepoint takes it back with the rest.

// unwire takes the jobs' packages out of native mode, if they are in it.
func (p *planner) unwire(d *ecosystems.Draft, eco *survey.Ecosystem, jobs []*job) error {
	jobs = index.Filter(jobs, func(j *job) bool { return p.NativeRecord(j.pkg) != nil })
	if len(jobs) == 0 || eco.Patcher == nil {
		return nil
	}
	native, err := ledger.ReadNative(p.tx)
	if err != nil {
		return err
	}
	patches := make([]*driver.NativePatch, len(jobs))
	for i, j := range jobs {
		patches[i] = p.NativePatch(j.pkg)
	}
	if err := eco.Patcher.Unwire(d, &native.Edits, patches); err != nil {
		return err
	}
	for _, j := range jobs {
		record, purl := *p.NativeRecord(j.pkg), p.PURLs(j.pkg).Native
		j.Rewired = true
		if j.Pin == Lifted {
			record.Lifted = true
			native.Records[purl] = &record
			continue
		}
		delete(native.Records, purl)
		if err := p.put(record.Diff, nil, phase(false)); err != nil {
			return err
		}
	}
	return p.stageNativeLedger(native, phase(false))
}

// wire has the package manager apply the patches of the jobs that ask for that.
// The other modes' pins must be out by now.
func (p *planner) wire(d *ecosystems.Draft, eco *survey.Ecosystem, jobs []*job) error {
	jobs = index.Filter(jobs, func(j *job) bool {
		return j.Pin == PinNative && !j.spoiled && (!j.alreadyPinned || !j.alreadyStored)
	})
	if len(jobs) == 0 {
		return nil
	}
	native, err := ledger.ReadNative(p.tx)
	if err != nil {
		return err
	}
	for _, j := range jobs {
		delete(native.Records, p.PURLs(j.pkg).Native)
		native.Records[j.Patch.PURL] = &ledger.NativeRecord{
			Record: j.Patch.Record, Diff: j.Artifact, SHA256: patch.SHA256(j.nativeDiff),
		}
		if err := p.tx.WriteFile(j.Artifact, j.nativeDiff, phase(true)); err != nil {
			return err
		}
	}
	unpinned, err := eco.Through(p.tx)
	if err != nil {
		return err
	}
	unwired := index.Filter(jobs, func(j *job) bool { return !j.alreadyPinned })
	patches := make([]*driver.NativePatch, len(unwired))
	for i, j := range unwired {
		patches[i] = j.nativePatch(unpinned)
	}
	if err := eco.Patcher.Wire(d, &native.Edits, patches); err != nil {
		return err
	}
	for i, j := range unwired {
		if patches[i].Refusal != nil {
			j.fail(patches[i].Refusal)
		}
	}
	if err := p.stageNativeLedger(native, phase(true)); err != nil {
		return err
	}
	return confirmWired(unpinned, jobs, native.Edits)
}

// confirmWired holds the jobs against what the staged settings say.
func confirmWired(staged *survey.Ecosystem, jobs []*job, edits []ecosystems.Edit) error {
	jobs = index.Filter(jobs, func(j *job) bool { return !j.spoiled })
	patches := make([]*driver.NativePatch, len(jobs))
	for i, j := range jobs {
		patches[i] = j.nativePatch(staged)
	}
	if err := staged.Patcher.Inspect(staged.Env, edits, patches); err != nil {
		return err
	}
	bundled := func(e ecosystems.Entry) bool { return e.Origin == ecosystems.Bundled }
	for i, j := range jobs {
		switch found := patches[i]; {
		case found.HoldsBack != nil && j.Anew:
			j.lift(found.HoldsBack)
		case found.HoldsBack != nil:
			j.fail(diag.New(found.HoldsBack.Code, "%s", found.HoldsBack.Msg).Fix("install first"))
		case found.Refusal != nil:
			j.fail(found.Refusal)
		case found.Unwired != nil:
			j.fail(diag.New(found.Unwired.Code, "%s", found.Unwired.Msg).Fix("use --mode vendored"))
		case found.Pending != nil:
			j.Install = found.Pending.Remedy
		}
		j.Rewired = true
		if slices.ContainsFunc(patches[i].Entries, bundled) {
			j.note(diag.New(codes.NotPinned, "a copy of %s comes inside another package, and stays unpatched", j.pkg).
				Fix("use --mode agent"))
		}
	}
	return nil
}

func (p *planner) stageNativeLedger(native *ledger.Native, when txn.Option) error {
	data, err := native.Bytes()
	if err != nil {
		return err
	}
	files := map[string][]byte{
		path.Base(ledger.NativePath): data,
		// Else a *.patch ignore rule would lose the diffs, and line-end conversion would change them.
		".gitignore":     []byte("!*\n"),
		".gitattributes": []byte("*.patch -text\n"),
	}
	for name, contents := range files {
		if data == nil {
			contents = nil
		}
		if err := p.put(path.Join(ledger.NativeDir, name), contents, when); err != nil {
			return err
		}
	}
	return p.removeEmpty(ledger.NativeDir, path.Dir(ledger.NativeDir), when)
}
