package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/socketpatch/socket-patch/internal/attest"
	"github.com/socketpatch/socket-patch/internal/attest/sbom"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/report"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/internal/verdict"
)

func (a *app) sbomCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "sbom",
		Short: "List every package in CycloneDX, pinned or not",
		Long: `Write a CycloneDX 1.6 document with each package under its published purl, so
that no pin hides it from a scanner. A patch that is in effect is in its pedigree.`,
		Example: "  socket-patch sbom --recursive --output sbom.json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			r := report.NewEnvelope("sbom", a.dryRun)
			return a.finish(cmd, r, a.sbom(cmd.Context(), r, output))
		},
	}
	cmd.Flags().StringVarP(&output, "output", "O", "", "write the document to this `path` (default: standard output)")
	a.bindProjects(cmd)
	return cmd
}

func (a *app) sbom(ctx context.Context, r *report.Envelope, output string) error {
	if a.json && output == "" {
		return errJSONRequiresOutput()
	}
	stamp, err := attest.NewStamp(a.Getenv, time.Now())
	if err != nil {
		return err
	}
	inventory, err := a.inventory(ctx, r)
	if err != nil {
		return err
	}
	text, err := inventory.Encode(attest.Product(a.project.Env, a.drivers), Version, stamp)
	if err != nil {
		return err
	}
	if output != "" {
		r.AddInventory(output, inventory.Len())
	}
	return a.writeDocument(output, text)
}

// inventory lists this project's packages or, with --recursive, those of all below it too.
func (a *app) inventory(ctx context.Context, r *report.Envelope) (*sbom.Inventory, error) {
	inventory := &sbom.Inventory{}
	leftOut := func(problems ...*diag.Error) {
		inventory.Incomplete = inventory.Incomplete || len(problems) > 0
		r.Warn(problems...)
	}
	add := func(a *app) error {
		var seen *survey.State
		var verdicts []verdict.Verdict
		err := a.inspect(ctx, a.openToRead, survey.Everything, func(s *survey.State) error {
			seen = s
			verdicts = verdict.Judge(s, s.Known())
			return nil
		})
		if err != nil {
			return err
		}
		inventory.Add(seen, verdicts)
		for _, eco := range seen.Ecosystems() {
			leftOut(eco.Unread()...)
		}
		return nil
	}
	if err := add(a); err != nil {
		return nil, err
	}
	others, unlisted := a.others(ctx, false)
	leftOut(unlisted...)
	for _, found := range others {
		if !a.recursive {
			inventory.Incomplete = true
			a.unread = append(a.unread, found.Name)
		} else if err := add(a.in(ctx, found)); err != nil {
			return nil, fmt.Errorf("%s: %w", found.Name, err)
		}
	}
	return inventory, nil
}
