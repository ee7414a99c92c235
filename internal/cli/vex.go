package cli

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/socketpatch/socket-patch/fsops"
	"github.com/socketpatch/socket-patch/internal/attest"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/report"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

type vexFlags struct {
	output, docID, author         string
	products                      []string
	noVerify, compact, forScanner bool
}

func (v *vexFlags) bind(f *pflag.FlagSet, prefix string) {
	f.StringArrayVar(&v.products, prefix+"product", nil,
		"the product's `IRI`, purl or image; may be repeated (default: the git origin, else the project's package)")
	f.BoolVar(&v.forScanner, prefix+"for-scanner", false,
		"also list each patched package as a product, as a local scan needs; not for publishing")
	f.StringVar(&v.author, prefix+"author", "", "the document's author, by `name`")
	f.BoolVar(&v.noVerify, prefix+"no-verify", false, "attest without hashing the files")
	f.StringVar(&v.docID, prefix+"doc-id", "", "the document's `IRI` (default: a random one)")
	f.BoolVar(&v.compact, prefix+"compact", false, "write the document on one line")
	for _, flag := range []string{"product", "no-verify", "doc-id", "compact", "author"} {
		fromEnv(f, prefix+flag, "SOCKET_VEX_"+strings.ToUpper(strings.ReplaceAll(flag, "-", "_")))
	}
}

// bindAfter adds the flags of a command that can attest what it has done.
func (v *vexFlags) bindAfter(f *pflag.FlagSet) {
	f.StringVar(&v.output, "vex", "", "then write an OpenVEX document to this `path`")
	fromEnv(f, "vex")
	v.bind(f, "vex-")
}

func (a *app) vexCommand() *cobra.Command {
	var f vexFlags
	cmd := &cobra.Command{
		Use:   "vex",
		Short: "Attest the patches that are in effect, in OpenVEX",
		Long: `Write an OpenVEX document. A patch is in it only if every installed copy hashes
as patched and, when vendored or hosted, every lock entry for it is pinned.`,
		Example: "  socket-patch vex --output openvex.json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			r := report.NewEnvelope("vex", a.dryRun)
			var err error
			if a.json && f.output == "" {
				err = errJSONRequiresOutput()
			} else {
				err = a.attest(cmd.Context(), f, r)
			}
			// Exit code 1 says that there is nothing to attest, and 2 that vex could not work.
			nothing := []string{codes.NoPatches, codes.NoApplicablePatches, codes.RecoveryPending}
			if err != nil && !slices.Contains(nothing, diag.Code(err, "")) {
				a.exit = 2
			}
			return a.finish(cmd, r, err)
		},
	}
	cmd.Flags().StringVarP(&f.output, "output", "O", "",
		"write the document to this `path` (default: standard output)")
	fromEnv(cmd.Flags(), "output", "SOCKET_VEX_OUTPUT")
	f.bind(cmd.Flags(), "")
	a.bindProjects(cmd)
	return cmd
}

// attestAfter serves --vex for a command whose report is r and whose error is err.
func (a *app) attestAfter(ctx context.Context, f vexFlags, r report.Report, err error) error {
	switch {
	case f.output == "" || a.dryRun:
		return err
	case err != nil || r.Failed():
		return errors.Join(err, discardVEX(f.output))
	}
	attested := report.NewEnvelope("vex", false)
	if err := a.attest(ctx, f, attested); err != nil {
		// Without patches apply and vendor succeed, so that one line of a script serves every project.
		if e, ok := r.(*report.Envelope); ok && e.Status == report.NoManifest && isNoManifest(err) {
			e.Warn(diag.New(codes.NoPatches, "%s is not written, as there is no patch to attest", f.output))
			return discardVEX(f.output)
		}
		return report.StepError{Err: diag.New(diag.Code(err, codes.VEXFailed), "%w", err)}
	}
	r.(report.Attesting).SetVEX(attested.Attested())
	return nil
}

// attest writes the document. If it cannot, no older one is left to be taken for it.
func (a *app) attest(ctx context.Context, f vexFlags, r *report.Envelope) error {
	doc, err := a.document(ctx, f, r)
	if err == nil {
		err = a.writeVEX(f, doc, r)
	}
	if err != nil {
		r.Retract()
	}
	if err != nil && f.output != "" && !a.dryRun {
		return errors.Join(err, discardVEX(f.output))
	}
	return err
}

func (a *app) writeVEX(f vexFlags, doc attest.Document, r *report.Envelope) error {
	text, err := jsonedit.Encode(doc)
	if f.compact && err == nil {
		var line []byte
		line, err = json.Marshal(doc)
		text = string(line) + "\n"
	}
	if err != nil {
		return err
	}
	if err := a.writeDocument(f.output, []byte(text)); err != nil {
		return err
	}
	if f.output != "" && !a.dryRun {
		r.VEX = &report.VEX{Path: f.output, Statements: len(doc.Statements), Format: "openvex-0.2.0"}
	}
	return nil
}

// writeDocument writes to standard output if name is empty.
func (a *app) writeDocument(name string, text []byte) (err error) {
	switch {
	case name == "":
		_, err = a.Stdout.Write(text)
	case !a.dryRun:
		err = fsops.WriteFile(name, text, 0o666)
	}
	if err != nil {
		return diag.New(codes.WriteFailed, "write the document: %w", err).Fix("choose another path")
	}
	return nil
}

func errJSONRequiresOutput() error {
	return diag.New(codes.JSONRequiresOutput, "with --json, the document needs a file").Fix("add --output")
}

// discardVEX deletes the file at name only if it is OpenVEX.
func discardVEX(name string) error {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return nil // then there is no document
	}
	text, err := os.ReadFile(name)
	if err != nil || jsonedit.Get(string(text), "@context").Str != attest.Context {
		return nil // then it is not ours to delete
	}
	return fsops.Remove(name)
}
