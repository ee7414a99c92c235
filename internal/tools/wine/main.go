// Wine runs tests of the Windows build on Linux.
//
//	go run ./internal/tools/wine [flags of go test] PACKAGE...
//
// Run it from the module's root. It keeps its Windows installation in bin/.wine.
// Without Wine it says so and succeeds, unless CI=true.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "wine:", err)
		os.Exit(1)
	}
}

// The compiler's flags are those of `make typecheck`, so that the two share a cache.
const compilerFlags = "-gcflags=all=-N -l -dwarf=false"

func run(args []string) error {
	if _, err := exec.LookPath("wine"); err != nil {
		if os.Getenv("CI") == "true" {
			return fmt.Errorf("CI needs wine: %w", err)
		}
		fmt.Println("SKIP the Windows tests: wine is not installed")
		return nil
	}
	prefix, err := filepath.Abs(filepath.Join("bin", ".wine"))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(prefix, 0o777); err != nil {
		return err
	}
	w := installation{prefix: prefix}
	defer func() { _ = w.command("wineserver", "-k").Run() }() // it fails if nothing was started

	binary, overlay := filepath.Join(prefix, "socket-patch.exe"), filepath.Join(prefix, "overlay.json")
	var group errgroup.Group
	group.Go(w.boot)
	group.Go(func() error { return w.goCommand("build", compilerFlags, "-o", binary, "./cmd/socket-patch").Run() })
	group.Go(func() error { return writeOverlay(overlay, args) })
	if err := group.Wait(); err != nil {
		return err
	}
	flags := []string{"test", compilerFlags, "-ldflags=-w -checklinkname=0", "-vet=off", "-overlay", overlay}
	test := w.goCommand(slices.Concat(flags, []string{"-exec", "wine"}, args)...)
	test.Env = append(test.Env, "TEST_BINARY=Z:"+binary)
	return test.Run()
}

// An installation is one Wine prefix, with a server of its own.
type installation struct{ prefix string }

func (w installation) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	// The overrides spare the prompts to download .NET and a browser.
	cmd.Env = append(os.Environ(), "WINEPREFIX="+w.prefix, "WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree=;mshtml=")
	return cmd
}

func (w installation) goCommand(args ...string) *exec.Cmd {
	cmd := w.command("go", args...)
	cmd.Env = append(cmd.Env, "GOOS=windows", "GOARCH=amd64", "CGO_ENABLED=0")
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	return cmd
}

// boot leaves Wine's services running. Started by a test, they would hold on to
// its output, and go test would wait for them.
func (w installation) boot() error {
	for _, line := range []string{"wineserver -p", "wine wineboot -i", "wine winecfg -v win10"} {
		words := strings.Fields(line)
		if err := w.command(words[0], words[1:]...).Run(); err != nil {
			return fmt.Errorf("%s: %w", line, err)
		}
	}
	// Windows shares each drive as \\localhost\C$.
	shares := filepath.Join(w.prefix, "dosdevices", "unc", "localhost")
	if err := os.MkdirAll(shares, 0o777); err != nil {
		return err
	}
	drive := filepath.Join(w.prefix, "drive_c")
	if err := os.Symlink(drive, filepath.Join(shares, "c$")); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	// Go's runtime needs this function, which came after Wine 8.
	const library = "bcryptprimitives.dll"
	path := filepath.Join(drive, "windows", "system32", library)
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	dll, err := forwarder(library, "ProcessPrng", "advapi32.SystemFunction036")
	if err != nil {
		return err
	}
	return os.WriteFile(path, dll, 0o666)
}

// Wine 8 lacks the call with which os.RemoveAll, and so t.TempDir, deletes.
const useFallback = `package %s

import _ "unsafe"

//go:linkname deleteatFallback internal/syscall/windows.TestDeleteatFallback
var deleteatFallback bool

func init() { deleteatFallback = true }
`

// writeOverlay adds useFallback to the tests of each package in args.
func writeOverlay(overlay string, args []string) error {
	packages := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return !strings.HasPrefix(arg, "./") })
	out, err := exec.Command("go", append([]string{"list", "-f", "{{.Name}} {{.Dir}}"}, packages...)...).Output()
	if err != nil {
		return fmt.Errorf("go list %v: %w", packages, err)
	}
	added := map[string]string{}
	for line := range strings.Lines(string(out)) {
		name, dir, _ := strings.Cut(strings.TrimSpace(line), " ")
		source := filepath.Join(filepath.Dir(overlay), name+".go.txt")
		if err := os.WriteFile(source, fmt.Appendf(nil, useFallback, name+"_test"), 0o666); err != nil {
			return err
		}
		added[filepath.Join(dir, "underwine_test.go")] = source
	}
	spec, err := json.Marshal(map[string]any{"Replace": added})
	if err != nil {
		return err
	}
	return os.WriteFile(overlay, spec, 0o666)
}
