package lock

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/composer/internal/config"
	"github.com/socketpatch/socket-patch/internal/drivers/composer/internal/release"
	"github.com/socketpatch/socket-patch/internal/drivers/internal/pinning"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/txn"
)

// guard makes each manifest define those of the releases that its lock pins, and
// none of the others. It needs no ledger.
func guard(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	releases := map[ecosystems.Package]bool{}
	for _, pin := range pins {
		releases[release.Canonical(pin.Package)] = true
	}
	for _, name := range lockNames(pinning.Staged(d)) {
		if err := guardLock(d, name, releases); err != nil {
			return err
		}
	}
	return nil
}

func guardLock(d *ecosystems.Draft, name string, releases map[ecosystems.Package]bool) error {
	manifest, err := readOptional(d, manifestOf(name))
	if manifest == "" {
		return err
	}
	lock, err := readOptional(d, name)
	if err != nil {
		return err
	}
	wanted := definitionsIn(manifest)
	for key := range releases {
		delete(wanted, key)
	}
	for _, entry := range Entries(lock) {
		if key := release.Canonical(release.Of(entry)); releases[key] && isPin(entry) {
			wanted[key] = define(entry)
		}
	}
	changed := withDefinitions(manifest, wanted)
	if changed == manifest {
		return nil
	}
	// A lock that was out of date must stay so, or Composer would stop warning of it.
	if lockedHash(lock) == contentHash(manifest) {
		if err := d.WriteFile(name, []byte(withHashOf(lock, changed)), secrecy(lock)...); err != nil {
			return err
		}
	}
	return d.WriteFile(manifestOf(name), []byte(changed), append(secrecy(manifest), txn.InPhase(ecosystems.After))...)
}

// secrecy keeps a manifest or a lock out of the history if it may hold credentials.
func secrecy(text string) []txn.Option {
	logins := []string{"http-basic", "bearer", "github-oauth", "gitlab-oauth", "gitlab-token", "bitbucket-oauth"}
	settings := jsonedit.Get(text, "config")
	hasLogin := slices.ContainsFunc(logins, func(kind string) bool { return settings.Get(kind).Exists() })
	sendsHeaders := func(repository gjson.Result) bool { return repository.Get("options.http.header").Exists() }
	if hasLogin || slices.ContainsFunc(config.RepositoriesIn(text), sendsHeaders) {
		return []txn.Option{txn.Secret()}
	}
	return pinning.Secrecy(text)
}

// Unguarded warns of the pins that a manifest's first repository does not define:
// the reference client's, or ours after `composer config` has put another in front.
// They are in effect until the next update.
func Unguarded(p ecosystems.Project) (warnings []*ecosystems.Problem) {
	defined := map[string]definitions{}
	for _, e := range p.Entries() {
		if e.UUID == "" || e.Stale != "" {
			continue
		}
		if defined[e.File] == nil {
			manifest, _ := readOptional(p.Disk, manifestOf(e.File)) // reading the lock has reported it
			defined[e.File] = definitions{}
			if comesFirst(manifest) {
				defined[e.File] = definitionsIn(manifest)
			}
		}
		command := "vendor"
		if e.Origin == ecosystems.Hosted {
			command = "scan --mode hosted"
		}
		if !defined[e.File][release.Canonical(e.Package)].Exists() {
			warnings = append(warnings, diag.New(codes.ComposerPinUnguarded,
				"`composer update` may drop the pin of %s, which the first repository in %s does not repeat",
				e.Package, manifestOf(e.File)).
				Fix("run `socket-patch %s`", command))
		}
	}
	return warnings
}
