package release

import (
	"strings"
	"testing"
)

func TestNormalize(t *testing.T) {
	for version, want := range map[string]string{
		"1": "1.0.0", "01.020.3": "1.20.3", "1.2.3.0": "1.2.3", "1.2.3.4": "1.2.3.4",
		"1.2-RC.01+Build-5": "1.2.0-rc.01", "1.2.3.00-a-b": "1.2.3-a-b", "": "",
	} {
		if got := Normalize(version); got != want {
			t.Errorf("%q gives %q, not %q", version, got, want)
		}
	}
}

func TestRanges(t *testing.T) {
	for _, c := range []struct {
		asked            Range
		accepts, refuses string
	}{
		{"1.2", "1.2.0 1.2.0.1 1.10.0 9.0.0 1.3.0-rc", "1.1.9 1.2.0-rc"},
		{"[1.2]", "1.2.0", "1.2.0.1 1.1.0"},
		{"[1.2.0, )", "1.2.0 2.0.0", "1.0.0"},
		{"(1.2,2.0)", "1.2.1", "1.2.0 2.0.0"},
		{"(, 2.0]", "0.1.0 2.0.0", "2.0.1"},
		{"1.2.*", "1.2.0 1.2.7", "1.1.0"},
		{"*", "0.0.1", ""},
		{"1.0.0-rc.2", "1.0.0-RC.10 1.0.0", "1.0.0-rc.1 1.0.0-beta"},
	} {
		for versions, want := range map[string]bool{c.accepts: true, c.refuses: false} {
			for version := range strings.FieldsSeq(versions) {
				if c.asked.Accepts(version) != want {
					t.Errorf("%s accepts %s: %v", c.asked, version, !want)
				}
			}
		}
	}
	// NuGet writes each range back in one form.
	for written, locked := range map[Range]Range{
		"1.2": "[1.2.0, )", "[1.2]": "[1.2.0, 1.2.0]", "1.*": "[1.*, )", "*": "[*, )", "1.0-*": "[1.0.0-*, )",
	} {
		if !written.SameBounds(locked) || written.SameBounds("[1.3.0, )") {
			t.Errorf("%s is not taken for %s alone", written, locked)
		}
	}
}

func TestCheckKeepsMarkupOut(t *testing.T) {
	for id, version := range map[string]string{`a"/><b`: "1", "../a": "1", "a*": "1", "a": "1-a--b", "b": "1\n"} {
		if Check(New(id, version)) == nil {
			t.Errorf("%q at %q passes", id, version)
		}
	}
}
