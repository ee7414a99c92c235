package scanners

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// Image returns an archive, as `docker save` writes one, of one layer with these files.
func Image(t testing.TB, tag string, files testkit.Files) string {
	layer := plainTar(t, files)
	return plainTar(t, testkit.Files{
		"manifest.json": fmt.Sprintf(`[{"RepoTags": [%q], "Config": "config.json", "Layers": ["layer.tar"]}]`, tag),
		"config.json":   configOf(layer),
		"layer.tar":     layer,
	})
}

// Push serves such an image from a registry on loopback, under any name. It returns the host and the digest.
func Push(t testing.TB, files testkit.Files) (host, digest string) {
	const kind = "application/vnd.oci.image."
	layer, config := string(testkit.Tarball(t, "", files)), configOf(plainTar(t, files))
	describe := func(mediaType, blob string) string {
		return fmt.Sprintf(`{"mediaType": %q, "size": %d, "digest": %q}`, kind+mediaType, len(blob), digestOf(blob))
	}
	manifest := fmt.Sprintf(`{"schemaVersion": 2, "mediaType": "%smanifest.v1+json", "config": %s, "layers": [%s]}`,
		kind, describe("config.v1+json", config), describe("layer.v1.tar+gzip", layer))
	blobs := map[string]string{digestOf(layer): layer, digestOf(config): config}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := blobs[path.Base(r.URL.Path)]
		if strings.Contains(r.URL.Path, "/manifests/") {
			w.Header().Set("Content-Type", kind+"manifest.v1+json")
			answer = manifest
		}
		_, _ = io.WriteString(w, answer)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String(), digestOf(manifest)
}

func digestOf(blob string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(blob))) }

func configOf(layer string) string {
	return fmt.Sprintf(`{"os": "linux", "architecture": "amd64", "history": [{"created_by": "COPY"}],
		"rootfs": {"type": "layers", "diff_ids": [%q]}}`, digestOf(layer))
}

func plainTar(t testing.TB, files testkit.Files) string {
	r, err := gzip.NewReader(bytes.NewReader(testkit.Tarball(t, "", files)))
	must(t, err)
	data, err := io.ReadAll(r)
	must(t, err)
	return string(data)
}
