package pep

import (
	"reflect"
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
	for specifier, want := range map[string]string{"==1.0": "1.0", "===1.0": "1.0", "==1.*": "", "==1,<2": "", ">=1": "", "==${V}": ""} {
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
