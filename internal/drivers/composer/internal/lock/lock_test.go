package lock_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/composer/internal/lock"
	"github.com/socketpatch/socket-patch/internal/testing/contract"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

const (
	published = `"source":{"type":"git","url":"https://git.example/acme/pad.git","reference":"abc"},` +
		`"dist":{"type":"zip","url":"https://registry.example/pad.zip","reference":"abc"}`
	plainManifest = `{"require":{"acme/pad":"*"}}`
)

func project(manifest, version, members string) contract.Files {
	return contract.Files{
		"composer.json": indent(manifest),
		"composer.lock": indent(fmt.Sprintf(`{"content-hash":%q,"packages":[{"name":"acme/pad","version":%q,%s}]}`,
			lock.ContentHash(manifest), version, members)),
	}
}

func pin(version string, mode ecosystems.Origin) *ecosystems.Pin {
	return contract.NewPatch(ecosystems.NewPackage("composer", "acme/pad", version), 1, nil).Pin(mode)
}

func TestRefusals(t *testing.T) {
	from := func(repository string) contract.Files {
		return project(`{"repositories":[`+repository+`]}`, "1.0.0", published)
	}
	usual := project(plainManifest, "1.0.0", published)
	for name, c := range map[string]struct {
		files  contract.Files
		change func(*ecosystems.Pin)
		code   string
	}{
		"another version": {
			files: project(plainManifest, "1.0.1", published), code: codes.RedirectComposerVersionMismatch,
		},
		"a metapackage": {
			files: project(plainManifest, "1.0.0", `"type":"metapackage"`), code: codes.RedirectComposerNoDist,
		},
		"a path": {
			files: project(plainManifest, "1.0.0", `"dist":{"type":"path","url":"pad"}`),
			code:  codes.RedirectComposerOwnSource,
		},
		"a fork": {
			files: from(`{"type":"vcs","url":"git@git.example:Acme/pad"}`), code: codes.RedirectComposerOwnSource,
		},
		"an inline package": {
			files: from(`{"type":"package","package":{"name":"acme/pad","version":"v1.0"}}`),
			code:  codes.RedirectComposerOwnSource,
		},
		"an archive on disk": {
			files: project(`{"repositories":[{"type":"artifact","url":"./zips/"}]}`, "1.0.0",
				`"dist":{"type":"zip","url":"zips/pad.zip"}`),
			code: codes.RedirectComposerOwnSource,
		},
		"a branch": {
			files: project(plainManifest, "dev-main", published), code: codes.ComposerBranchUnpinnable,
			change: func(p *ecosystems.Pin) { p.Package.Version = "dev-main" },
		},
		"repositories of the wrong shape": {
			files: project(`{"repositories":"none"}`, "1.0.0", published), code: codes.RedirectComposerLockMalformed,
		},
		"no sha1": {
			files: usual, change: func(p *ecosystems.Pin) { p.Digests.SHA1 = "" },
			code: codes.RedirectComposerMissingSHA1,
		},
		"no patch's address": {
			files: usual, change: func(p *ecosystems.Pin) { p.Location = "-x" }, code: codes.RedirectComposerInvalidURL,
		},
	} {
		desk, p := contract.NewDesk(t, lock.New(), c.files), pin("1.0.0", ecosystems.Hosted)
		if c.change != nil {
			c.change(p)
		}
		desk.Pin(p)
		if len(p.Warnings) != 1 || p.Warnings[0].Code != c.code || c.files.Diff(desk.Files) != "" {
			t.Errorf("%s gives %v and changes:\n%s", name, p.Warnings, c.files.Diff(desk.Files))
		}
	}
}

func TestEachWayRoundAPinIsSeen(t *testing.T) {
	for _, c := range []struct {
		mode                 ecosystems.Origin
		file, old, new, said string
	}{
		{ecosystems.Hosted, "composer.lock", `"dist":`, `"source": {"type": "git"}, "dist":`, "its source"},
		{ecosystems.Hosted, "composer.lock", `"url":`, `"mirrors": [{"url": "x"}], "url":`, "mirrors"},
		{ecosystems.Hosted, "composer.lock", `"reference": "`, `"reference": "0`, "reference"},
		{ecosystems.Hosted, "composer.lock", `"shasum":`, `"other":`, "sha1"},
		{ecosystems.Hosted, "composer.json", "patches.example", "other.example", "elsewhere"},
		{ecosystems.Vendored, "composer.lock", `"symlink": false`, `"symlink": true`, "link"},
	} {
		desk := contract.NewDesk(t, lock.New(), project(plainManifest, "1.0.0", published))
		desk.Pin(pin("1.0.0", c.mode))
		whole := desk.Files[c.file]
		desk.Files[c.file] = strings.Replace(whole, c.old, c.new, 1)
		if read, err := desk.Read(); err != nil || !strings.Contains(read.Entries[0].Stale, c.said) {
			t.Errorf("with %s, Read gives %+v, %v", c.new, read, err)
		}
		desk.Unpin(pin("1.0.0", c.mode))
		desk.Pin(pin("1.0.0", c.mode))
		if read, err := desk.Read(); err != nil || read.Entries[0].Stale != "" {
			t.Errorf("with %s, pinning anew gives %+v, %v", c.new, read, err)
		}
	}
}

func TestOnlyALockThatWasUpToDateGetsANewHash(t *testing.T) {
	files := project(plainManifest, "1.0.0", published)
	was := jsonedit.Get(files["composer.lock"], "content-hash").Str
	for manifest, upToDate := range map[string]bool{plainManifest: true, `{"require":{"acme/pad":"^2"}}`: false} {
		files["composer.json"] = manifest
		desk := contract.NewDesk(t, lock.New(), files)
		desk.Pin(pin("1.0.0", ecosystems.Hosted))
		want := was
		if upToDate {
			want = lock.ContentHash(desk.Files["composer.json"])
		}
		if got := jsonedit.Get(desk.Files["composer.lock"], "content-hash").Str; got != want {
			t.Errorf("with %s the hash is %s, not %s", manifest, got, want)
		}
	}
}

func TestEveryLockIsPinned(t *testing.T) {
	files := project(plainManifest, "1.0.0", published)
	files["composer-old.json"] = files["composer.json"]
	files["composer-old.lock"] = strings.ReplaceAll(files["composer.lock"], "registry.example", "old.example")
	desk, p := contract.NewDesk(t, lock.New(), files), pin("1.0.0", ecosystems.Vendored)
	desk.Pin(p)
	for name, text := range desk.Files {
		if !strings.Contains(text, p.UUID) {
			t.Errorf("%s is not pinned", name)
		}
	}
	desk.Unpin(p)
	if diff := files.Diff(desk.Files); diff != "" {
		t.Error(diff)
	}
}

func FuzzRead(f *testing.F) {
	files := project(`{"repositories":{"a":{"type":"vcs","url":"x"}}}`, "v1.0.0", published)
	f.Add(files["composer.json"], files["composer.lock"])
	f.Add(`{"repositories":[1,[]]}`, `{"packages":[1,{},{"name":"acme/pad","version":"1.0","dist":7}]}`)
	f.Add(`{}`, `{"packages":{}}`)
	f.Fuzz(func(t *testing.T, manifest, text string) {
		desk := contract.NewDesk(t, lock.New(), contract.Files{"composer.json": manifest, "composer.lock": text})
		if _, err := desk.Read(); err != nil {
			if diag.Code(err, "") != codes.RedirectComposerLockMalformed {
				t.Fatalf("the error has no code: %v", err)
			}
			return
		}
		for _, edit := range []func(...*ecosystems.Pin){desk.Pin, desk.Unpin} {
			edit(pin("1.0.0", ecosystems.Vendored))
			if _, err := desk.Read(); err != nil {
				t.Fatalf("an edit has broken the files: %v\n%s", err, desk.Files)
			}
		}
	})
}
