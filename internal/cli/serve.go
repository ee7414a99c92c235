package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/socketpatch/socket-patch/internal/author"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/report"
	"github.com/socketpatch/socket-patch/internal/service/feed"
	"github.com/socketpatch/socket-patch/internal/survey"
	"github.com/socketpatch/socket-patch/txn"
)

func (a *app) serveCommand() *cobra.Command {
	var (
		opts    feed.Options
		address string
	)
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Offer this project's patches to other projects over HTTP",
		Long: `Serve the project's patches and patched packages, read-only, over the patch
service's API, until interrupted. They are read once, at the start.`,
		Example: `  socket-patch serve
  socket-patch scan --mode hosted --proxy-url http://127.0.0.1:8473    # in another project`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			u, err := url.Parse(opts.URL)
			if opts.URL != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
				return fmt.Errorf("--public-url %q is not an http or https URL", opts.URL)
			}
			opts.Drivers = a.drivers
			r := &report.Serve{Envelope: report.NewEnvelope("serve", a.dryRun)}
			f := feed.New(opts)
			if err := a.stock(cmd.Context(), r, f); err != nil || a.dryRun {
				return a.finish(cmd, r, err)
			}
			return a.serve(cmd, r, f, address, opts)
		},
	}
	// The port is fixed because other projects' lockfiles name it.
	cmd.Flags().StringVar(&address, "listen", "127.0.0.1:8473", "the `address` to listen on; port 0 takes any")
	cmd.Flags().StringVar(&opts.Token, "token", "", "require this bearer `token` (or set SOCKET_SERVE_TOKEN)")
	cmd.Flags().StringVar(&opts.URL, "public-url", "", "the `URL` that clients use, if a proxy is in front")
	fromEnv(cmd.Flags(), "token", "SOCKET_SERVE_TOKEN")
	return cmd
}

// stock fills a feed. The project is not read, or locked, after that.
func (a *app) stock(ctx context.Context, r *report.Serve, f *feed.Feed) error {
	store, err := a.openToRead(ctx)
	if err != nil {
		return err
	}
	au := author.Author{Offline: a.offline}
	var entries []feed.Entry
	err = store.Plan(func(tx *txn.Tx) (err error) {
		au.State, err = a.project.Observe(tx, survey.Everything)
		if err != nil {
			return err
		}
		entries, err = au.Publish(ctx)
		if err == nil && len(entries) == 0 {
			return diag.New(codes.ManifestNotFound, "this project has no patch to serve").
				Fix("make one with `socket-patch create`, or check --cwd")
		}
		return err
	})
	for _, e := range entries {
		f.Add(e)
		r.AddOffer(e.Patch, e.Archive != nil)
	}
	r.Warnings = report.Warnings(au.Warnings...)
	return errors.Join(err, store.Close())
}

// serve prints its report as soon as it listens, for scripts to wait on.
func (a *app) serve(cmd *cobra.Command, r *report.Serve, f *feed.Feed, address string, opts feed.Options) error {
	listener, err := new(net.ListenConfig).Listen(cmd.Context(), "tcp", address)
	if err != nil {
		return a.finish(cmd, r, diag.New(codes.ListenFailed, "%w", err).Fix("choose another address with --listen"))
	}
	if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() && opts.Token == "" {
		open := diag.New(codes.ServeUnprotected, "anyone who can reach %s can read these patches", listener.Addr()).
			Fix("set SOCKET_SERVE_TOKEN")
		r.Warnings = append(r.Warnings, report.Warnings(open)...)
	}
	base := cmp.Or(opts.URL, "http://"+listener.Addr().String())
	r.Listening(base, f.Settings(base))
	if err := a.finish(cmd, r, nil); err != nil {
		return err
	}
	a.served = true
	if err := f.Serve(cmd.Context(), listener); err != nil {
		a.printer.Error("%v", err)
		a.exit = 1
	}
	return nil
}
