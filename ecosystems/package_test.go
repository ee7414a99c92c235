package ecosystems

import "testing"

func TestParsePURL(t *testing.T) {
	for purl, want := range map[string]Package{
		"pkg:npm/%40scope/x@1.0.0":                 {"npm", "@scope/x", "1.0.0"},
		"pkg:npm/@scope/x":                         {"npm", "@scope/x", ""},
		"pkg:pypi/Zope._Event@5.0?artifact_id=whl": {"pypi", "zope-event", "5.0"},
		"pkg:golang/example.com/Foo@v2.0.0%2Bx":    {"golang", "example.com/Foo", "v2.0.0+x"},
		"npm/x@1":                                  {},
		"pkg:npm/":                                 {},
		"pkg:npm/%zz":                              {},
	} {
		if got, err := ParsePURL(purl); got != want || (err != nil) != (want == Package{}) {
			t.Errorf("ParsePURL(%q) = %v, %v; want %v", purl, got, err, want)
		}
	}
}

func FuzzParsePURL(f *testing.F) {
	f.Add("pkg:npm/%40scope/x@1.0.0?a=b#c")
	f.Fuzz(func(t *testing.T, purl string) {
		if pkg, err := ParsePURL(purl); err == nil && pkg.Type == "" {
			t.Fatalf("%q has no type", purl)
		}
	})
}
