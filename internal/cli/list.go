package cli

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/report"
	"github.com/socketpatch/socket-patch/internal/state/ledger"
	"github.com/socketpatch/socket-patch/internal/survey"
)

func (a *app) listCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "Show the project's patches and what they fix",
		Example: "  socket-patch list --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			r := report.NewEnvelope("list", a.dryRun)
			return a.finish(cmd, r, a.list(cmd.Context(), r))
		},
	}
}

func (a *app) list(ctx context.Context, r *report.Envelope) error {
	s, err := a.observe(ctx, a.openToRead, survey.Everything)
	if err != nil {
		return err
	}
	known, err := match(s, "")
	if err != nil {
		return err
	}
	if !a.offline {
		s.Complete(ctx, known) // a pin whose record cannot be had is still listed
	}
	r.Table = [][]string{{"PACKAGE", "MODE", "SEVERITY", "FIXES", "PATCH"}}
	for _, k := range known {
		listed := false
		for _, purl := range s.PURLs(k.Package).Manifest {
			saved := patch.Patch{PURL: purl, Record: s.Manifest.Patches[purl]}
			addListed(r, saved, k, "")
			listed = listed || saved.UUID == k.UUID
		}
		if k.Mode == driver.Hosted {
			addListed(r, k.Patch, k, ledger.HostedPath)
		} else if !listed && k.Mode == driver.Native {
			addListed(r, k.Patch, k, ledger.NativePath)
		} else if !listed {
			addListed(r, k.Patch, k, ledger.VendoredPath)
		}
		if !s.Supports(k.Package.Type) {
			r.Warnings = append(r.Warnings, report.Warnings(survey.Unsupported(k.Package))...)
		}
	}
	if len(known) == 0 {
		r.Table, r.Closing = nil, "The project has no patch."
	}
	return nil
}

// addListed names the ledger that holds the record, unless the manifest does.
func addListed(r *report.Envelope, p patch.Patch, k survey.Known, ledger string) {
	details := struct {
		*report.Details
		Mode   driver.Mode `json:"mode,omitempty"`
		Ledger string      `json:"ledger,omitempty"`
		Parts  []string    `json:"parts,omitempty"`
	}{Details: report.Describe(p.Record), Ledger: ledger}
	if ledger != "" || k.Mode == driver.Native {
		details.Mode = k.Mode
	}
	for _, part := range p.Parts {
		details.Parts = append(details.Parts, part.UUID)
	}
	event := report.Event{Action: report.Discovered, PURL: p.PURL, UUID: p.UUID, Details: details}
	for _, f := range p.List() {
		event.Files = append(event.Files, report.EventFile{Path: f.Key})
	}
	r.Add(event)
	for _, layer := range p.Layers() { // each part of a stack can be removed alone
		fixes := strings.Join(slices.Sorted(maps.Keys(layer.Vulnerabilities)), ", ")
		row := []string{k.Package.String(), string(k.Mode), strings.ToLower(layer.Severity()), fixes, layer.UUID}
		if !slices.Equal(row, r.Table[len(r.Table)-1]) {
			r.Table = append(r.Table, row)
		}
	}
}
