// Command dist builds the release: static binaries, the npm packages, the
// Python wheels and their checksums. Run it from the root of the repository.
package main

import (
	"embed"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/cli"
	"github.com/socketpatch/socket-patch/internal/patch"
)

const (
	name    = "socket-patch-go"
	summary = "Applies security patches to a project's dependencies, all or nothing. Not affiliated with Socket."
)

//go:embed files
var files embed.FS

// A target is one platform, as Go, Node.js and Python name it.
type target struct{ goos, goarch, node, wheel string }

// A static binary runs on both glibc and musl.
var targets = []target{
	{"linux", "amd64", "linux-x64", "manylinux2014_x86_64.musllinux_1_1_x86_64"},
	{"linux", "arm64", "linux-arm64", "manylinux2014_aarch64.musllinux_1_1_aarch64"},
	{"darwin", "amd64", "darwin-x64", "macosx_12_0_x86_64"},
	{"darwin", "arm64", "darwin-arm64", "macosx_12_0_arm64"},
	{"windows", "amd64", "win32-x64", "win_amd64"},
	{"windows", "arm64", "win32-arm64", "win_arm64"},
}

func (t target) exe() string {
	if t.goos == "windows" {
		return ".exe"
	}
	return ""
}

// A binary is the program, compiled for one target.
type binary struct {
	target
	data []byte
}

func (t target) fileName() string {
	return fmt.Sprintf("socket-patch-%s-%s-%s%s", cli.Version, t.goos, t.goarch, t.exe())
}

// A member is a file in a package.
type member struct {
	name string
	data []byte
	mode os.FileMode
}

func embedded(name string) []byte {
	data, err := files.ReadFile("files/" + name)
	if err != nil {
		panic(err)
	}
	return data
}

func main() {
	out := flag.String("o", "dist", "the `directory` to fill")
	only := flag.String("only", "", "build for these `platforms` alone, such as linux/amd64,darwin/arm64")
	flag.Parse()
	if err := release(*out, *only); err != nil {
		log.Fatal(err)
	}
}

// choose returns the targets in a comma-separated list, or all if it is empty.
func choose(list string) ([]target, error) {
	if list == "" {
		return targets, nil
	}
	var known []string
	for _, t := range targets {
		known = append(known, t.goos+"/"+t.goarch)
	}
	var chosen []target
	for platform := range strings.SplitSeq(list, ",") {
		i := slices.Index(known, platform)
		if i < 0 {
			return nil, fmt.Errorf("-only names %q; choose among %s", platform, strings.Join(known, ", "))
		}
		if !slices.Contains(chosen, targets[i]) {
			chosen = append(chosen, targets[i])
		}
	}
	return chosen, nil
}

func release(out, only string) error {
	chosen, err := choose(only)
	if err != nil {
		return err
	}
	license, err := os.ReadFile("LICENSE")
	if err != nil {
		return err
	}
	var binaries []binary
	for _, t := range chosen {
		data, err := compile(t, filepath.Join(out, t.fileName()))
		if err != nil {
			return err
		}
		binaries = append(binaries, binary{t, data})
	}
	assets, err := packAll(binaries, license)
	if err != nil {
		return err
	}
	return write(out, assets)
}

// A packer is an npm package or a wheel.
type packer interface {
	pack(license []byte) ([]byte, error)
}

// packAll returns the release's files, by their paths in it.
func packAll(binaries []binary, license []byte) (map[string][]byte, error) {
	hook := hookWheel()
	byPath := pathPackage(binaries)
	packages := map[string]packer{hook.fileName(): hook, byPath.fileName(): byPath}
	for _, p := range registryPackages(binaries) {
		packages["npm/"+p.fileName()] = p
	}
	assets := map[string][]byte{}
	for _, b := range binaries {
		assets[b.fileName()] = b.data
		w := binaryWheel(b.target, b.data)
		packages[w.fileName()] = w
	}
	for file, p := range packages {
		data, err := p.pack(license)
		if err != nil {
			return nil, fmt.Errorf("pack %s: %w", file, err)
		}
		assets[file] = data
	}
	return assets, nil
}

// write stores the release's files and their checksums.
func write(out string, assets map[string][]byte) error {
	if err := os.MkdirAll(filepath.Join(out, "npm"), 0o755); err != nil {
		return err
	}
	var sums []byte
	for _, file := range slices.Sorted(maps.Keys(assets)) {
		sums = fmt.Appendf(sums, "%s  %s\n", patch.SHA256(assets[file]), file)
		if err := os.WriteFile(filepath.Join(out, file), assets[file], 0o644); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), sums, 0o644)
}

func compile(t target, path string) ([]byte, error) {
	log.Printf("building %s/%s", t.goos, t.goarch)
	cmd := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", path, "./cmd/socket-patch")
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+t.goos, "GOARCH="+t.goarch), os.Stderr
	if err := cmd.Run(); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}
