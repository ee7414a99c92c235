package hook

import (
	"testing"

	"github.com/socketpatch/socket-patch/internal/patch"
)

// Users' locks hold this digest. A changed wheel needs a new version.
func TestTheWheelKeepsItsBytes(t *testing.T) {
	digests := map[string]string{"1+local": "64f9b3c5f587098094b61aedcb1d36402faffbaea8b7091e03feaf996a2bb05e"}
	if got := patch.SHA256([]byte(wheel())); got != digests[version] {
		t.Errorf("version %s has the digest %s", version, got)
	}
}
