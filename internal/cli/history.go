package cli

import (
	"context"
	"errors"
	"path"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/disk"
	"github.com/socketpatch/socket-patch/internal/project"
	"github.com/socketpatch/socket-patch/internal/report"
	"github.com/socketpatch/socket-patch/txn"
)

func (a *app) historyCommand() *cobra.Command {
	var (
		name     string
		limit    uint16
		setAside bool
	)
	cmd := &cobra.Command{
		Use:   "history [ID]",
		Short: "List what earlier commands changed, or show one's diff",
		Long: `List the finished transactions of this checkout, newest first. With an ID, or its
first digits, show that transaction's diff with credentials masked.`,
		Example: `  socket-patch history
  socket-patch history 3f9a                        # the diff
  socket-patch history --path package-lock.json    # what changed my lockfile?`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			r := report.NewHistory("history", a.dryRun)
			if setAside && len(args) > 0 {
				return errors.New("--set-aside takes no ID")
			}
			if setAside {
				return a.finish(cmd, r, a.setHistoryAside(ctx, r))
			}
			return a.finish(cmd, r, a.history(ctx, r, args, name, int(limit)))
		},
	}
	cmd.Flags().StringVar(&name, "path", "", "only what changed this `file` or directory")
	cmd.Flags().Uint16VarP(&limit, "limit", "n", 50, "list at most this `number` of transactions; 0 lists all")
	cmd.Flags().BoolVar(&setAside, "set-aside", false,
		"rename the damaged parts of the history, so that a new one can start")
	cmd.MarkFlagsMutuallyExclusive("set-aside", "path")
	return cmd
}

func (a *app) history(ctx context.Context, r *report.History, ids []string, name string, limit int) error {
	store, err := a.openToRead(ctx)
	if err != nil {
		return err
	}
	name = a.recordedName(name)
	if len(ids) > 0 {
		return errors.Join(a.showTransaction(store, r, ids[0], name), store.Close())
	}
	entries, err := store.History(txn.Query{Path: name, Limit: limit})
	for _, e := range entries {
		err = errors.Join(err, r.AddEntry(e, nil))
	}
	switch {
	case len(entries) == 0 && name != "":
		r.Closing = "No transaction in the history changed " + name + "."
	case len(entries) == 0:
		r.Closing = "The history is empty."
	case len(entries) == limit:
		r.Closing = "There may be older ones; --limit 0 lists all."
	}
	return errors.Join(err, store.Close())
}

// recordedName spells a path as transactions do, or returns "" for the whole project.
func (a *app) recordedName(name string) string {
	if name == "" {
		return ""
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(a.start, name)
	}
	if real, err := disk.RealPath(name); err == nil { // a deleted file has a history too
		name = real
	}
	switch inside, err := filepath.Rel(a.project.Env.Root, name); {
	case inside == ".":
		return ""
	case err == nil && filepath.IsLocal(inside):
		name = inside
	}
	return filepath.ToSlash(name)
}

func (a *app) showTransaction(store *txn.Store, r *report.History, id, only string) error {
	entry, err := findTransaction(store, id)
	if err != nil {
		return err
	}
	r.Detailed = true
	return r.AddEntry(entry, func(name string) bool {
		if only != "" {
			return strings.HasPrefix(name+"/", only+"/")
		}
		return a.verbose || name == a.project.ManifestPath || !a.isBookkeeping(name)
	})
}

// isBookkeeping reports whether a file is ours, and so dull to read about.
func (a *app) isBookkeeping(name string) bool {
	return strings.HasPrefix(name, project.StateDir+"/") || path.Base(name) == ".socket-patch.json" ||
		path.Dir(name) == path.Join(path.Dir(a.project.ManifestPath), "blobs")
}

func findTransaction(store *txn.Store, id string) (txn.Entry, error) {
	found, err := store.History(txn.Query{ID: strings.ToLower(id), Limit: 2})
	switch {
	case len(found) == 1 && found[0].ID == id: // damage elsewhere cannot hide a second
		return found[0], nil
	case err != nil:
		return txn.Entry{}, err
	case len(found) == 0 || id == "":
		return txn.Entry{}, diag.New(codes.NotFound, "the history has no transaction %q", id).
			Fix("see `socket-patch history`")
	case len(found) > 1:
		return txn.Entry{}, diag.New(codes.AmbiguousId, "both %s and %s begin with %s", found[0].ID, found[1].ID, id).
			Fix("give more digits")
	}
	return found[0], nil
}

func (a *app) setHistoryAside(ctx context.Context, r *report.History) error {
	store, err := a.openToRead(ctx)
	if err != nil {
		return err
	}
	_, damage := store.History(txn.Query{})
	if err := store.Close(); err != nil || !errors.Is(damage, txn.ErrHistoryDamaged) || a.dryRun {
		r.Closing = "The history is not damaged."
		return errors.Join(damage, err)
	}
	store, err = a.openToWrite(ctx)
	if err != nil {
		return err
	}
	r.SetAside, err = store.SetHistoryAside()
	r.Closing = "The damaged history is now in " + strings.Join(r.SetAside, " and ") + ", which you may delete."
	return errors.Join(err, store.Close())
}
