package jsr_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"mime"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// denoVersions are those that follow links.
func denoVersions() []string { return testkit.Versions("2.8.0", "2.4.5") }

func denoProgram(t *testing.T, version string) string {
	return filepath.Join(testkit.Conda(t, "deno="+version), "deno")
}

func denoEnv(program, registry, cache string) []string {
	return []string{
		"JSR_URL=" + registry, "NPM_CONFIG_REGISTRY=" + testkit.NoFeed, "DENO_DIR=" + cache,
		"DENO_NO_UPDATE_CHECK=1", "NO_COLOR=1", "RUST_BACKTRACE=0",
		"PATH=" + filepath.Dir(program) + string(filepath.ListSeparator) + os.Getenv("PATH"),
	}
}

func toJSON(v any) string {
	data, _ := json.MarshalIndent(v, "", "  ") // plain data always encodes
	return string(data) + "\n"
}

// served returns what a registry answers for a release, by path. versions are all that the package has.
func served(name, version string, files testkit.Files, versions ...string) testkit.Files {
	// Deno goes by the type, and some systems take .ts for a video.
	_ = mime.AddExtensionType(".ts", "text/typescript")
	_ = mime.AddExtensionType(".mts", "text/typescript")
	answers := testkit.Files{}
	manifest, exports, all := map[string]any{}, map[string]string{}, map[string]any{}
	for file, text := range files {
		answers["/"+name+"/"+version+"/"+file] = text
		sum := fmt.Sprintf("sha256-%x", sha256.Sum256([]byte(text)))
		manifest["/"+file] = map[string]any{"size": len(text), "checksum": sum}
	}
	exports["."] = "./mod.ts"
	if files["Unused.ts"] != "" {
		exports["./unused"] = "./Unused.ts"
	}
	for _, v := range versions {
		all[v] = struct{}{}
	}
	scope, bare, _ := strings.Cut(name[1:], "/")
	answers["/"+name+"/"+version+"_meta.json"] = toJSON(map[string]any{"manifest": manifest, "exports": exports})
	answers["/"+name+"/meta.json"] = toJSON(map[string]any{
		"scope": scope, "name": bare, "latest": versions[len(versions)-1], "versions": all,
	})
	return answers
}
