package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/url"
	"os"
	"time"

	"github.com/google/uuid"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/socketpatch/socket-patch/fsops"
	"github.com/socketpatch/socket-patch/internal/attest"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/report"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/internal/verdict"
)

type vexFlags struct {
	output, product, docID string
	noVerify, compact      bool
	justPinned             func(survey.Known) bool
}

func (v *vexFlags) bind(f *pflag.FlagSet, prefix string) {
	f.StringVar(&v.product, prefix+"product", "", "the product's `IRI` or purl (default: the git origin, else the project's package)")
	f.BoolVar(&v.noVerify, prefix+"no-verify", false, "attest without hashing the files")
	f.StringVar(&v.docID, prefix+"doc-id", "", "the document's `IRI` (default: a random one)")
	f.BoolVar(&v.compact, prefix+"compact", false, "write the document on one line")
	for flag, variable := range map[string]string{"product": "PRODUCT", "no-verify": "NO_VERIFY", "doc-id": "DOC_ID", "compact": "COMPACT"} {
		fromEnv(f, prefix+flag, "SOCKET_VEX_"+variable)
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
			var err error = diag.New(codes.JSONRequiresOutput, "with --json, the document needs a file").Fix("add --output")
			if !a.json || f.output != "" {
				err = a.attest(cmd.Context(), f, r)
			}
			if code := diag.Code(err, ""); err != nil && code != codes.NoPatches && code != codes.NoApplicablePatches && code != recoveryPending {
				a.exit = 2
			}
			return a.finish(cmd, r, err)
		},
	}
	cmd.Flags().StringVarP(&f.output, "output", "O", "", "write the document to this `path` (default: standard output)")
	fromEnv(cmd.Flags(), "output", "SOCKET_VEX_OUTPUT")
	f.bind(cmd.Flags(), "")
	return cmd
}

// attestAfter serves --vex for a command whose report is r and whose error is err.
func (a *app) attestAfter(ctx context.Context, f vexFlags, r report.Report, err error, summary **report.VEX) error {
	switch {
	case f.output == "" || a.dryRun:
		return err
	case err != nil || r.Failed():
		return errors.Join(err, discardVEX(f.output))
	}
	attested := report.NewEnvelope("vex", false)
	if err := a.attest(ctx, f, attested); err != nil {
		return diag.New(diag.Code(err, codes.VEXFailed), "%w", err)
	}
	*summary = attested.VEX
	for _, e := range attested.Events {
		if e.Action == report.Skipped {
			attested.VEX.Warnings = append(attested.VEX.Warnings, report.Warning{Code: e.ErrorCode, Detail: e.Reason})
		}
	}
	attested.VEX.Warnings = append(attested.VEX.Warnings, attested.Warnings...)
	return nil
}

// attest writes the document. If it cannot, no older one is left to be taken for it.
func (a *app) attest(ctx context.Context, f vexFlags, r *report.Envelope) error {
	doc, err := a.document(ctx, f, r)
	if err == nil {
		err = a.writeVEX(f, doc, r)
	}
	if err != nil && f.output != "" && !a.dryRun {
		return errors.Join(err, discardVEX(f.output))
	}
	return err
}

func (a *app) document(ctx context.Context, f vexFlags, r *report.Envelope) (doc attest.Document, err error) {
	if err := a.locate(ctx); err != nil {
		return doc, err
	}
	a.project.Forget()
	s, err := a.observe(ctx, a.openToRead, survey.Everything)
	if err != nil {
		return doc, err
	}
	known, err := match(s, "")
	if err != nil {
		return doc, err
	}
	if len(known) == 0 {
		return doc, diag.New(codes.NoPatches, "the project has no patch to attest").Fix("run `socket-patch scan`")
	}
	if !a.offline {
		s.Complete(ctx, known) // a patch whose record cannot be had is left out below
	}
	product := f.product
	if product == "" {
		product = attest.Product(s.Env, s.Drivers)
	} else if u, err := url.Parse(product); err != nil || u.Scheme == "" {
		r.Warnings = report.Warnings(diag.New(codes.ProductNotIRI, "the product %q is not an IRI", product).Fix("use a purl, such as pkg:npm/app@1.0.0"))
	}
	if product == "" {
		return doc, diag.New(codes.ProductUndetected, "the project has no git origin and declares no name and version").Fix("name the product with --product")
	}
	policy := attest.Policy{NoVerify: f.noVerify, JustPinned: f.justPinned}
	attested := r.AddAttested(verdict.Judge(s, known), policy)
	doc = attest.Build(attested, product, cmp.Or(f.docID, "urn:uuid:"+uuid.NewString()), "socket-patch "+Version, time.Now())
	if len(doc.Statements) == 0 {
		return doc, diag.New(codes.NoApplicablePatches, "no patch that names a vulnerability is in effect%s", r.FirstReason()).Fix("see `socket-patch status`")
	}
	return doc, nil
}

func (a *app) writeVEX(f vexFlags, doc attest.Document, r *report.Envelope) error {
	text, err := jsonedit.Encode(doc)
	if f.compact && err == nil {
		var line []byte
		line, err = json.Marshal(doc)
		text = string(line) + "\n"
	}
	switch {
	case err != nil:
	case f.output == "":
		_, err = io.WriteString(a.Stdout, text)
	case !a.dryRun:
		if err = fsops.WriteFile(f.output, []byte(text), 0o666); err == nil {
			r.VEX = &report.VEX{Path: f.output, Statements: len(doc.Statements), Format: "openvex-0.2.0"}
		}
	}
	if err != nil {
		return diag.New(codes.WriteFailed, "write the document: %w", err).Fix("choose another path")
	}
	return nil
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
