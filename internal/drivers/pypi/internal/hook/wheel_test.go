package hook

import (
	"testing"

	"github.com/socketpatch/socket-patch/internal/patch"
)

// Users' locks hold this digest. A changed wheel needs a new version.
func TestTheWheelKeepsItsBytes(t *testing.T) {
	digests := map[string]string{"1+local": "776723633c4946036db84082e437017e1de2ef132f4a1ebdf9613757359058d0"}
	if got := patch.SHA256([]byte(wheel())); got != digests[version] {
		t.Errorf("version %s has the digest %s", version, got)
	}
}
