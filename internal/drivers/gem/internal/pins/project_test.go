package pins

import (
	"testing"
	"testing/fstest"
)

func TestAPatchServerIsNeverTheDefaultRegistry(t *testing.T) {
	// DEPENDENCIES has lost the "!" of the pin, and only Ruby could tell the Gemfile's source.
	const lock = `GEM
  remote: https://patches.example/patch-registry/gem/grant/11111111-1111-4111-8111-111111111111/
  specs:
    pad (1.0)

GEM
  remote: ` + registry + `
  specs:
    top (1.0)

DEPENDENCIES
  pad
  top
`
	p, err := Load(fstest.MapFS{
		"Gemfile":      {Data: []byte("source ENV['GEMS']\n")},
		"Gemfile.lock": {Data: []byte(lock)},
	})
	if err != nil {
		t.Fatal(err)
	}
	if got := p.DefaultRegistry(); got != registry {
		t.Errorf("the default registry is %q, want %q", got, registry)
	}
}
