package pep

import (
	"reflect"
	"strings"
	"testing"
)

func TestParseRequirement(t *testing.T) {
	for text, want := range map[string]Requirement{
		"A.b [x, y] (>= 1, <2);os_name=='nt'":      {Name: "A.b", Extras: []string{"x", "y"}, Specifier: ">=1,<2", Marker: "os_name=='nt'"},
		"a@https://registry.example/a;b ; extra=1": {Name: "a", URL: "https://registry.example/a;b", Marker: "extra=1"},
		"./a.whl": {}, "dir/a": {}, "https://registry.example/a": {}, "": {},
	} {
		if got, ok := ParseRequirement(text); !reflect.DeepEqual(got, want) || ok != (want.Name != "") {
			t.Errorf("%q: got %+v, %v", text, got, ok)
		}
	}
}

func TestSame(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"1", "1.0.0"}: true, {"v1.0RC1", "1rc1"}: true, {"1.0.post1", "1.post1"}: true,
		{"1.10", "1.1"}: false, {"10", "1"}: false, {"1.0+a", "1.0"}: false,
	} {
		if Same(Package("A_b", pair[0]), Package("a.B", pair[1])) != want {
			t.Errorf("%q: want %v", pair, want)
		}
	}
}

func TestExact(t *testing.T) {
	for specifier, want := range map[string]string{"==1.0": "1.0", "===1.0": "1.0", "==1.*": "", "==1,<2": "1", ">=1": "", "==${V}": ""} {
		if got := Exact(specifier); got != want {
			t.Errorf("%q: got %q", specifier, got)
		}
	}
}

func FuzzParseRequirement(f *testing.F) {
	f.Add("a[x]>=1 ; os_name == 'nt'")
	f.Fuzz(func(t *testing.T, text string) {
		if r, ok := ParseRequirement(text); ok && Name(r.Name) == "" {
			t.Fatalf("got %+v", r)
		}
	})
}

func TestEverySpellingOfAReleaseIsTheSame(t *testing.T) {
	groups := [][]string{
		{"1.2", "1.2.0", "v1.02.0.0", "0!1.2", "V1.2"},
		{"1.2a1", "1.2.0-alpha.1", "1.2A01", "1.2.a1"},
		{"1.2rc0", "1.2c", "1.2-pre", "1.2.0.preview0"},
		{"1.2.post3", "1.2-3", "1.2.0r3", "1.2_rev.3"},
		{"1.2.dev0", "1.2dev", "1.2.0-DEV"},
		{"1.2+ubuntu.1", "1.2.0+Ubuntu-01"},
		{"1!1.2"}, {"1.20"}, {"0", "0.0"}, {"1.2.0.1"}, {"2013b0", "2013b"}, {"not a version"},
	}
	owner := map[string]int{}
	for i, group := range groups {
		for _, version := range group {
			key := Canonical(Package("a", version)).Version
			if j, taken := owner[key]; taken && j != i || key != Canonical(Package("a", group[0])).Version {
				t.Errorf("%s has the key %s", version, key)
			}
			owner[key] = i
		}
	}
}

func TestSpellings(t *testing.T) {
	for version, want := range map[string]string{
		"1.2": "1.2 1.2.0", "2.0.0": "2.0.0 2 2.0", "1.2.3": "1.2.3", "v1.2-RC1": "v1.2-RC1 1.2rc1 1.2.0rc1",
	} {
		var got []string
		for _, pkg := range Spellings(Package("a", version)) {
			got = append(got, pkg.Version)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %s", version, got, want)
		}
	}
}

func TestAllows(t *testing.T) {
	for _, c := range []struct {
		allows           func(specifier, version string) bool
		specifier        string
		allowed, refused string
	}{
		{Allows, ">=3.1.5", "3.2rc1", "3.1.4"},
		{Allows, ">=1,<2,!=1.5.*", "1.4.post1", "1.5.1"},
		{Allows, "~=1.4.2", "1.4.9", "1.5"},
		{Allows, "~=1.4", "1.9", "2.0"},
		{Allows, "==1.0.*", "1", "1.1"},
		{Allows, "==1.0", "1.0.0+cpu", "1.0.post1"},
		{Allows, ">1.0", "1.0.1", "1"},
		{AllowsPoetry, "^0.2.3", "0.2.9", "0.3"},
		{AllowsPoetry, "^1.2 || ^3", "3.4", "2.0"},
		{AllowsPoetry, "~1.2", "1.2.7", "1.3"},
		{AllowsPoetry, ">= 1.2 < 1.5", "1.4", "1.5"},
		{AllowsPoetry, "1.2", "1.2.0", "1.2.1"},
	} {
		if !c.allows(c.specifier, c.allowed) || c.allows(c.specifier, c.refused) {
			t.Errorf("%s should take %s and not %s", c.specifier, c.allowed, c.refused)
		}
	}
}

func TestEvaluate(t *testing.T) {
	here := map[string]string{"python_version": "3.11", "sys_platform": "linux", "extra": "a-b"}
	for marker, want := range map[string]Truth{
		`python_version >= "3.9"`: True, `python_version<'3.9'`: False, `extra == 'A_b'`: True,
		`(os_name == 'nt' or sys_platform != 'win32') and python_version != '2.7'`: True,

		`os_name == 'nt' and sys_platform == 'linux'`: Maybe, `'lin' not in sys_platform`: False,
		`os_name == 'nt' and extra == 'x'`: False, `((`: Maybe,
	} {
		if got := Evaluate(marker, here); got != want {
			t.Errorf("%s: got %d, want %d", marker, got, want)
		}
	}
}
