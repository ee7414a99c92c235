package release

import (
	"testing"

	"github.com/socketpatch/socket-patch/ecosystems"
)

func TestRejects(t *testing.T) {
	pkg := ecosystems.NewPackage(Type, "acme/pad", "v1.5.3")
	for rejected, constraints := range map[bool][]string{
		false: {
			"*", "^1.0", "~1.2", "~1.5.0", "1.5.*", "v1.5.3", ">1.5", ">=1.0,<2", "^2|^1", "~2.0 || ~1.1", "1.0 - 1.5",
			"^1.0@beta", "1.5.3.0", "!=1.4", "dev-main as 1.5.3", "1.5.3 as 2.0.0", "self.version",
		},
		true: {"^1.6", "~1.6", "~0.9", "~1.2.0", "1.5.4", ">=1.0 <1.4", ">=1.0, <1.4", "^2|^3", "2.*"},
	} {
		for _, constraint := range constraints {
			if Rejects(constraint, pkg) != rejected {
				t.Errorf("Rejects(%q) is %v", constraint, !rejected)
			}
		}
	}
}
