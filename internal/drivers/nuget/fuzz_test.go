package nuget

import (
	"strings"
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/testing/contract"
)

// Whatever the files hold, a pin is refused, or it reads back and leaves no trace of the patch.
func FuzzPin(f *testing.F) {
	pkg := ecosystems.NewPackage("nuget", "Pad", "1.3.0")
	f.Add(plainConfig, "<Project />", lockOf(pkg))
	f.Add(plainConfig, "\xff\xfe<\x00", lockOf(pkg))
	f.Add("<configuration/>", "<Project><Import Project='Directory.Build.props'/></Project>", `{"version": 2}`)
	f.Add(plainConfig, "<Project/>", `{"version": 1, "dependencies": {"a": {"pad": {"resolved": "1.3"}}}}`)
	f.Fuzz(func(t *testing.T, config, props, lock string) {
		desk := contract.NewDesk(t, format{}, contract.Files{
			"app.csproj": sdkProject, "packages.lock.json": lock,
			"nuget.config": config, "Directory.Build.props": props,
		})
		if _, err := desk.Read(); err != nil {
			return
		}
		pin := contract.NewPatch(pkg, 1, publish).Pin(ecosystems.Vendored)
		desk.Pin(pin)
		if pin.Err != nil {
			return
		}
		read, err := desk.Read()
		if err != nil || read.Opaque != nil {
			t.Fatalf("the pinned files cannot be read: %v\n%s", err, desk.Files)
		}
		for _, e := range read.Entries {
			if e.Package == pkg && (e.UUID != pin.UUID || e.Stale != "") {
				t.Fatalf("the pin reads back as %+v\n%s", e, desk.Files)
			}
		}
		desk.Unpin(pin)
		if strings.Contains(desk.Files.String(), pin.UUID) {
			t.Fatalf("the pin is left:\n%s", desk.Files)
		}
	})
}
