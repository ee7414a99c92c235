package lockkit

import "testing"

func TestRanges(t *testing.T) {
	pad := Package("pad", "v1.3.0+build")
	for _, spec := range []string{"=v1.3.0", "^1", "~1.3.0", "1.3", "*", "", "x", ">= 1 < 2", "1 - 2", "0 || 1.x"} {
		if !Admits(spec, pad) || Excludes(spec, pad) {
			t.Errorf("%q should admit %s", spec, pad)
		}
	}
	for _, spec := range []string{"1.2.0", "^1.3.1", "~1.2", ">1.3.0", "npm:^2", "npm:pad@2", "npm:@x/pad@1"} {
		if Admits(spec, pad) || !Excludes(spec, pad) {
			t.Errorf("%q should exclude %s", spec, pad)
		}
	}
	for _, spec := range []string{"latest", "next", "workspace:*", "catalog:", "x/fork", "file:..", "$pad", "-"} {
		if IsRange(spec) || Excludes(spec, pad) {
			t.Errorf("%q is no range", spec)
		}
	}
}
