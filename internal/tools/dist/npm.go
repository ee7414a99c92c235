package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"maps"
	"strings"

	"github.com/socketpatch/socket-patch/internal/cli"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// An npmPackage is what package.json says beyond the fields that all of ours share, and the other files.
type npmPackage struct {
	name    string
	fields  map[string]any
	members []member
}

// registryPackages returns a package for each binary, and last the launcher, which has them as optional
// dependencies. A package manager then downloads only the one whose os and cpu fit.
//
// The launcher names no platform that was not built: whoever took that name could run code in an install.
func registryPackages(binaries []binary) []npmPackage {
	var packages []npmPackage
	optional := map[string]string{}
	for _, b := range binaries {
		system, processor, _ := strings.Cut(b.node, "-")
		p := npmPackage{
			name:    name + "-" + b.node,
			fields:  map[string]any{"os": []string{system}, "cpu": []string{processor}},
			members: []member{b.npmMember()},
		}
		packages = append(packages, p)
		optional[p.name] = cli.Version
	}
	front := launcher()
	front.fields["optionalDependencies"] = optional
	return append(packages, front)
}

// pathPackage is the launcher with the binaries inside it, for an install by path. It can have no dependencies:
// a bare name would be looked up in the public registry, and only npm finds a file: dependency beside an archive.
func pathPackage(binaries []binary) npmPackage {
	p := launcher()
	for _, b := range binaries {
		p.members = append(p.members, b.npmMember())
	}
	return p
}

func launcher() npmPackage {
	return npmPackage{
		name:    name,
		fields:  map[string]any{"bin": map[string]string{"socket-patch": "launch.js"}},
		members: []member{{"launch.js", embedded("launch.js"), 0o755}},
	}
}

func (b binary) npmMember() member {
	return member{"bin/" + b.node + "/socket-patch" + b.exe(), b.data, 0o755}
}

func (p npmPackage) fileName() string { return p.name + "-" + cli.Version + ".tgz" }

func (p npmPackage) pack(license []byte) ([]byte, error) {
	fields := map[string]any{
		"name": p.name, "version": cli.Version, "description": summary, "license": "MIT",
		"preferUnplugged": true, // Plug'n'Play keeps a package in a zip, where a binary cannot run
	}
	maps.Copy(fields, p.fields)
	manifest, err := jsonedit.Encode(fields)
	if err != nil {
		return nil, err
	}
	members := []member{{"package.json", []byte(manifest), 0o644}, {"LICENSE", license, 0o644}}

	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	archive := tar.NewWriter(compressed)
	for _, m := range append(members, p.members...) {
		header := &tar.Header{Name: "package/" + m.name, Mode: int64(m.mode), Size: int64(len(m.data))}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(m.data); err != nil {
			return nil, err
		}
	}
	err = errors.Join(archive.Close(), compressed.Close())
	return out.Bytes(), err
}
