package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"

	"github.com/socketpatch/socket-patch/internal/cli"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// npmPackage holds every platform's binary. A package for each would be
// smaller, but npm would look their names up in a registry, where anyone can
// take a name that is not published.
func npmPackage(binaries []member, license []byte) ([]byte, error) {
	manifest, err := jsonedit.Encode(map[string]any{
		"name": name, "version": cli.Version, "description": summary, "license": "MIT",
		"bin": map[string]string{"socket-patch": "launch.js"},
	})
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	archive := tar.NewWriter(compressed)
	for _, m := range append(binaries,
		member{"package.json", []byte(manifest), 0o644}, member{"launch.js", embedded("launch.js"), 0o755}, member{"LICENSE", license, 0o644}) {
		if err := archive.WriteHeader(&tar.Header{Name: "package/" + m.name, Mode: int64(m.mode), Size: int64(len(m.data))}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(m.data); err != nil {
			return nil, err
		}
	}
	err = errors.Join(archive.Close(), compressed.Close())
	return out.Bytes(), err
}
