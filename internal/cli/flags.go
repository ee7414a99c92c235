package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/socketpatch/socket-patch/internal/drivers"
	"github.com/socketpatch/socket-patch/internal/state/manifest"
)

// globals are the flags that every command takes, whether it needs them or not.
type globals struct {
	cwd, manifestPath, globalPrefix string
	apiURL, proxyURL, token, org    string
	vendorURL, patchServerURL       string
	downloadMode, vendorSource      string
	only                            []string
	lockTimeout                     uint
	offline, strict, global         bool
	json, verbose, silent, debug    bool
	dryRun, yes, keepTrustSettings  bool
	batchSize                       int
}

func (g *globals) bind(f *pflag.FlagSet) {
	f.StringVar(&g.cwd, "cwd", ".", "the project's `directory`")
	f.StringVar(&g.manifestPath, "manifest-path", manifest.DefaultPath, "the manifest's `path`, from the project")
	f.StringVar(&g.apiURL, "api-url", "", "`URL` of the authenticated patch API")
	f.StringVar(&g.token, "api-token", "", "API `token`; without one, only free patches are offered")
	f.StringVarP(&g.org, "org", "o", "", "organization `slug` (default: the token's)")
	f.StringVar(&g.proxyURL, "proxy-url", "", "`URL` of the public patch API")
	f.StringSliceVarP(&g.only, "ecosystems", "e", nil, "only these ecosystems, as a comma-separated `list`")
	f.StringVar(&g.downloadMode, "download-mode", "diff", "`how` to download missing contents: diff or file")
	f.StringVar(&g.vendorSource, "vendor-source", "auto", "`where` archives come from: auto, service or build")
	f.StringVar(&g.vendorURL, "vendor-url", "", "`URL` to ask for patched archives")
	f.StringVar(&g.patchServerURL, "patch-server-url", "", "`URL` to download patched archives from")
	f.BoolVar(&g.offline, "offline", false, "use no network")
	f.BoolVar(&g.strict, "strict", false, "refuse to overwrite an installed file that was edited")
	f.BoolVarP(&g.global, "global", "g", false, "work on global installs")
	f.StringVar(&g.globalPrefix, "global-prefix", "", "work on the global installs in this `directory`")
	f.BoolVarP(&g.json, "json", "j", false, "print one JSON document")
	f.BoolVarP(&g.verbose, "verbose", "v", false, "say more")
	f.BoolVarP(&g.silent, "silent", "s", false, "print only errors")
	f.BoolVar(&g.dryRun, "dry-run", false, "show what would change, and write nothing")
	f.BoolVarP(&g.yes, "yes", "y", false, "do not ask")
	f.UintVar(&g.lockTimeout, "lock-timeout", 0, "`seconds` to wait for another run on this project")
	f.BoolVar(&g.debug, "debug", false, "log requests")
	f.Bool("no-telemetry", false, "accepted and ignored: there is no telemetry")
	//rules:allow-name the flag is the reference client's, and serves one tool
	f.BoolVar(&g.keepTrustSettings, "no-trust-lockfile-config", false, "hosted pnpm: do not write trustLockfile: true")

	f.VisitAll(func(flag *pflag.Flag) { fromEnv(f, flag.Name) })
	fromEnv(f, "api-url", "SOCKET_API_URL", "SOCKET_CLI_API_BASE_URL")
	fromEnv(f, "api-token", "SOCKET_API_TOKEN", "SOCKET_CLI_API_TOKEN")
	fromEnv(f, "org", "SOCKET_ORG_SLUG", "SOCKET_CLI_ORG_SLUG")
	fromEnv(f, "proxy-url", "SOCKET_PROXY_URL", "SOCKET_PATCH_PROXY_URL")
	fromEnv(f, "debug", "SOCKET_DEBUG", "SOCKET_PATCH_DEBUG")
	fromEnv(f, "no-telemetry", "SOCKET_TELEMETRY_DISABLED", "SOCKET_PATCH_TELEMETRY_DISABLED")
}

// choices returns the values of a flag that takes only a few.
func choices(flag string) []string {
	switch flag {
	case "ecosystems":
		return slices.Sorted(maps.Keys(ecosystemTypes()))
	case "download-mode":
		return []string{"diff", "file"}
	case "vendor-source":
		return []string{"auto", "service", "build"}
	case "mode":
		return []string{"agent", "vendored", "hosted", "native"}
	}
	return nil
}

// ecosystemTypes maps the names in --ecosystems to purl types.
func ecosystemTypes() map[string]string {
	types := map[string]string{}
	for _, d := range drivers.All() {
		types[cmp.Or(d.Flag, d.Type())] = d.Type()
	}
	return types
}

// Variables returns the environment variables that stand in for a flag.
func Variables(flag *pflag.Flag) []string { return flag.Annotations[envAnnotation] }

const envAnnotation = "env"

// fromEnv names the variables that stand in for a flag, the first set winning.
// With none given, --some-flag has SOCKET_SOME_FLAG.
func fromEnv(f *pflag.FlagSet, flag string, variables ...string) {
	if len(variables) == 0 {
		variables = []string{"SOCKET_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))}
	}
	_ = f.SetAnnotation(flag, envAnnotation, variables) // the flag exists
}

// configure fills in the flags that were not given, and checks their values.
func (a *app) configure(cmd *cobra.Command) (err error) {
	tokenGiven := isGiven(cmd.Flag("api-token"))
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { err = cmp.Or(err, a.readEnv(flag)) })
	if err != nil {
		return err
	}
	a.configurePrinter()
	a.manifestPath = cmp.Or(a.manifestPath, manifest.DefaultPath)
	a.downloadMode = cmp.Or(a.downloadMode, "diff")
	a.vendorSource = cmp.Or(strings.ToLower(a.vendorSource), "auto")
	for i, name := range a.only {
		typ, known := ecosystemTypes()[strings.TrimSpace(name)]
		if !known {
			return notOneOf(name, "an ecosystem", choices("ecosystems"))
		}
		a.only[i] = typ
	}
	if sources := choices("vendor-source"); !slices.Contains(sources, a.vendorSource) {
		return notOneOf(a.vendorSource, "a vendor source", sources)
	}
	if err := a.checkProjectFlags(); err != nil {
		return err
	}
	return a.configureAPI(tokenGiven)
}

// checkDownloadMode is left to the commands that download: the others ignore the flag.
func (a *app) checkDownloadMode() error {
	a.downloadMode = strings.ToLower(a.downloadMode)
	if a.downloadMode == "blob" {
		a.downloadMode = "file"
	}
	if modes := choices("download-mode"); !slices.Contains(modes, a.downloadMode) {
		return notOneOf(a.downloadMode, "a download mode", modes)
	}
	return nil
}

func (a *app) configurePrinter() {
	p := a.printer
	capable := a.Getenv("TERM") != "dumb"
	colored := capable && a.Getenv("NO_COLOR") == ""
	p.Silent = a.silent
	p.Verbose = a.verbose
	p.ColorOut = colored && a.isTerminal(a.Stdout)
	p.ColorErr = colored && a.isTerminal(a.Stderr)
	p.Animate = capable && a.isTerminal(a.Stderr)
	if a.json {
		p.Out = io.Discard // standard output holds one document and nothing else
	}
}

// isGiven reports whether the command line has a flag. An empty one, as from a shell's unset variable, does not count.
func isGiven(flag *pflag.Flag) bool { return flag.Changed && flag.Value.String() != "" }

func (a *app) readEnv(flag *pflag.Flag) error {
	for _, name := range Variables(flag) {
		value := a.Getenv(name)
		if isGiven(flag) || value == "" {
			continue
		}
		if strings.HasPrefix(name, "SOCKET_PATCH_") && name != "SOCKET_PATCH_SERVER_URL" {
			a.printer.Warn("%s is an old name; use %s", name, Variables(flag)[0])
		}
		if flag.Value.Type() == "bool" {
			on, err := a.envBool(name)
			if err != nil {
				return err
			}
			value = fmt.Sprint(on)
		}
		if err := flag.Value.Set(value); err != nil {
			return fmt.Errorf("%s has an invalid value: %w", name, err)
		}
		break
	}
	return nil
}

func (a *app) envBool(name string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(a.Getenv(name))) {
	case "1", "true", "t", "yes", "y", "on":
		return true, nil
	case "", "0", "false", "f", "no", "n", "off":
		return false, nil
	}
	return false, fmt.Errorf("%s is %q; set it to true or false", name, a.Getenv(name))
}
