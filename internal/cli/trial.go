package cli

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/author"
	"github.com/socketpatch/socket-patch/internal/backport"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/reconcile"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/txn"
)

// A backport is on trial between its commit and the compiler's and the test's
// word. If the run is killed then, it stays, as one that nothing vouches for.

// keep puts ports into effect, all or none.
func (b *backporting) keep(ctx context.Context, ports []*author.Port) error {
	if slices.ContainsFunc(ports, func(port *author.Port) bool { return len(port.Conflicts) > 0 }) {
		return b.leave(ctx, ports)
	}
	if err := b.testBefore(ctx); err != nil {
		return err
	}
	if !b.review(ctx, ports) {
		return diag.New(codes.BackportDeclined, "the backport was not accepted, and nothing is kept")
	}
	// A project that does not compile now cannot show that the port breaks it.
	compiles := !b.accept && !b.dryRun && b.compile(ctx, ports) == ""
	out, err := b.commit(ctx, ports)
	if err != nil {
		return err
	}
	if compiles {
		if complaint := b.compile(ctx, ports); complaint != "" {
			for _, port := range ports {
				port.Conflicts = []backport.Conflict{{Reason: "the project does not compile with it: " + complaint}}
			}
			return errors.Join(b.takeBack(ctx, out), b.leave(ctx, ports))
		}
	}
	if err := b.testAfter(ctx, ports, out); err != nil {
		return err
	}
	b.report.AddOwn(out.Result)
	for _, port := range ports {
		b.report.AddPorted(port)
	}
	return nil
}

// leave writes out ports of which one conflicts, for --continue.
func (b *backporting) leave(ctx context.Context, ports []*author.Port) error {
	if !b.dryRun {
		_, err := b.transact(ctx, "backport, left to continue", func(tx *txn.Tx) (err error) {
			for _, port := range ports {
				err = errors.Join(err, port.Leave(tx))
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	for _, port := range ports {
		dir := port.Dir()
		if root := filepath.FromSlash(b.project.Env.Root); root != b.start {
			dir = filepath.Join(root, dir)
		}
		if len(port.Conflicts) > 0 {
			b.report.AddConflict(port, dir)
		}
	}
	return nil
}

const backportLabel = "backport"

func (b *backporting) commit(ctx context.Context, ports []*author.Port) (*outcome, error) {
	b.project.Forget() // the user, the test or the compiler may have changed the install
	c := b.ownChange(backportLabel, &b.author, b.mode, func() (made []author.Made, err error) {
		for _, port := range ports {
			made = append(made, port.Made)
			err = errors.Join(err, b.author.Confirm(port))
		}
		return made, err
	})
	c.then = func(tx *txn.Tx, _ *survey.State, result *reconcile.Result) error {
		err := allInEffect(result)
		for _, port := range ports {
			if b.resume {
				err = errors.Join(err, port.Clear(tx))
			}
		}
		return err
	}
	return b.reconcile(ctx, c)
}

// takeBack undoes the commit of ports that failed their trial, even after a signal.
func (b *backporting) takeBack(ctx context.Context, out *outcome) error {
	if !slices.ContainsFunc(out.Outcomes, (*reconcile.Outcome).Changed) {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	store, err := b.openToRead(ctx)
	if err != nil {
		return err
	}
	entries, err := store.History(txn.Query{Limit: 64})
	i := slices.IndexFunc(entries, func(e txn.Entry) bool {
		return e.Label == backportLabel &&
			e.Outcome != txn.Aborted
	})
	err = errors.Join(err, store.Close())
	if err == nil && i >= 0 {
		_, err = b.transact(ctx, undoLabel+entries[i].ID, func(tx *txn.Tx) error { return tx.Undo(entries[i].ID) })
	}
	if err != nil || i < 0 {
		return diag.New(codes.UndoConflict, "the backport failed its trial, and cannot be taken back: %v", err).
			Fix("run `socket-patch remove %s`", out.Outcomes[0].Patch.UUID)
	}
	b.outcomes = nil
	return nil
}

// compile returns the start of what the compiler has against the project, or "".
func (b *backporting) compile(ctx context.Context, ports []*author.Port) string {
	for _, d := range b.drivers {
		command := d.Authoring.Porting.Build
		if command == nil || !slices.ContainsFunc(ports,
			func(port *author.Port) bool { return port.Package.Type == d.Type() }) {
			continue
		}
		_, done := b.printer.Progress("Compiling", -1)
		cmd := exec.CommandContext(ctx, command[0], command[1:]...) //nolint:gosec // the driver's command
		cmd.Dir = b.project.Env.Root
		output, err := cmd.CombinedOutput()
		done()
		if err != nil {
			words := strings.Fields(string(output) + " (" + err.Error() + ")")
			return strings.Join(words[:min(len(words), 60)], " ")
		}
	}
	return ""
}

func (b *backporting) runTest(ctx context.Context) error {
	shell := []string{"sh", "-c", b.test}
	if runtime.GOOS == "windows" {
		shell = []string{"cmd", "/C", b.test}
	}
	cmd := exec.CommandContext(ctx, shell[0], shell[1:]...) //nolint:gosec // the user's command
	cmd.Dir = b.start
	cmd.Stdout = b.Stderr // standard output is the report's
	cmd.Stderr = b.Stderr
	return cmd.Run()
}

func (b *backporting) testBefore(ctx context.Context) error {
	if b.test == "" || b.dryRun {
		return nil
	}
	const notExecutable, notFound = 126, 127
	err := b.runTest(ctx)
	exit, ran := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return diag.New(codes.BackportTestFailed, "the test passes without the patch, so it cannot show the fix").
			Fix("give a command that fails while the flaw is there")
	case !ran || exit.ExitCode() == notExecutable || exit.ExitCode() == notFound:
		return diag.New(codes.BackportTestFailed, "the test cannot be run: %w", err).Fix("check --test")
	}
	return context.Cause(ctx)
}

// testAfter records that the test vouches for the ports, or else takes them back.
func (b *backporting) testAfter(ctx context.Context, ports []*author.Port, out *outcome) error {
	if b.test == "" || b.dryRun {
		return nil
	}
	if failure := b.runTest(ctx); failure != nil {
		if err := b.takeBack(ctx, out); err != nil {
			return err
		}
		return diag.New(codes.BackportTestFailed, "the test still fails with the patch (%w), so nothing is kept",
			failure).
			Fix("read the port with --dry-run; if the fix came earlier, name a release from before it with --flawed")
	}
	for _, port := range ports {
		port.Vouch(patch.Tested)
	}
	_, err := b.commit(ctx, ports)
	return err
}
