package hook

import (
	"testing"

	"github.com/socketpatch/socket-patch/internal/patch"
)

// Users' locks hold this digest. A changed wheel needs a new version.
func TestTheWheelKeepsItsBytes(t *testing.T) {
	digests := map[string]string{"1+local": "82367ef5b8d2529b103f0bb50768513a0472499666f61978cc80d05e587c7dbc"}
	if got := patch.SHA256([]byte(wheel())); got != digests[version] {
		t.Errorf("version %s has the digest %s", version, got)
	}
}
