// Command dist builds the release: static binaries, the npm package, the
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
	only := flag.String("only", "", "build for this `os/arch` alone")
	flag.Parse()
	if err := release(*out, *only); err != nil {
		log.Fatal(err)
	}
}

func release(out, only string) error {
	license, err := os.ReadFile("LICENSE")
	if err != nil {
		return err
	}
	assets := map[string][]byte{}
	var binaries []member
	for _, t := range targets {
		if only != "" && only != t.goos+"/"+t.goarch {
			continue
		}
		file := fmt.Sprintf("socket-patch-%s-%s-%s%s", cli.Version, t.goos, t.goarch, t.exe())
		if assets[file], err = compile(t, filepath.Join(out, file)); err != nil {
			return err
		}
		binaries = append(binaries, member{"bin/" + t.node + "/socket-patch" + t.exe(), assets[file], 0o755})
		w := binaryWheel(t, assets[file])
		if assets[w.fileName()], err = w.pack(license); err != nil {
			return err
		}
	}
	hook := hookWheel()
	if assets[hook.fileName()], err = hook.pack(license); err != nil {
		return err
	}
	if assets[name+"-"+cli.Version+".tgz"], err = npmPackage(binaries, license); err != nil {
		return err
	}
	var sums strings.Builder
	for _, file := range slices.Sorted(maps.Keys(assets)) {
		fmt.Fprintf(&sums, "%s  %s\n", patch.SHA256(assets[file]), file)
	}
	assets["SHA256SUMS"] = []byte(sums.String())
	for file, data := range assets {
		if err := os.WriteFile(filepath.Join(out, file), data, 0o644); err != nil {
			return err
		}
	}
	return nil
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
