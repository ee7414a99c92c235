package lockfile

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/socketpatch/socket-patch/internal/testing/property"
)

var (
	names   = []string{"a", "a-b", "c"}
	remotes = []string{"", "x/", "y/", "z/"}
)

// untidy draws a lock with entries out of order or twice, and with lines that Bundler passes over.
func untidy(t *rapid.T) string {
	section := func(header string, lines ...string) string {
		return header + strings.Join(rapid.SliceOfN(rapid.SampledFrom(lines), 0, 5).Draw(t, "lines"), "")
	}
	text := ""
	for range rapid.IntRange(0, 4).Draw(t, "sources") {
		header := rapid.SampledFrom([]string{
			"GEM\n", "GEM\n  remote: x/\n", "GEM\n  remote: z/\n  remote: x/\n", "PATH\n  remote: y/\n",
		}).Draw(t, "source")
		text += section(header+"  specs:\n",
			"    a (1)\n", "    a (1-java)\n", "    a-b (1)\n      a\n", "    c (2)\n", "      a-b\n", "\n", "   odd\n")
	}
	text += section("DEPENDENCIES\n", "  a\n", "  a (= 1)!\n", "  a-b\n", "  c!\n", "\n", "DEPENDENCIES\n")
	return strings.ReplaceAll(text, "\n", rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "line end"))
}

// anyEdit draws an edit that can be made to any lock.
func anyEdit(t *rapid.T) func(*Lock) {
	name := rapid.SampledFrom(names).Draw(t, "name")
	kind := rapid.SampledFrom([]string{Gem, Path}).Draw(t, "kind")
	remote := rapid.SampledFrom(remotes).Draw(t, "remote")
	item := rapid.SampledFrom([]string{"", name, name + "!", name + " (= 1)!"}).Draw(t, "item")
	which := rapid.IntRange(0, 3).Draw(t, "edit")
	return func(l *Lock) {
		switch specs, source := l.Named(name), l.Find(kind, remote); {
		case which == 0 && len(specs) > 0:
			l.RemoveSpec(specs[len(specs)-1])
		case which == 1 && source != nil:
			l.RemoveSource(source)
		case which == 2:
			l.AddSpec(kind, remote, Parse("GEM\n    " + name + " (1)\n      c\n").Specs()[0])
		default:
			l.Set(l.Dependencies, name, item)
		}
	}
}

// describe returns the text, and what the indexes say of it.
func describe(l *Lock) string {
	text := l.String()
	for _, name := range names {
		text += fmt.Sprintln(l.Dependencies.Get(name), l.Dependents(name, false), l.Dependents(name, true))
		for _, s := range l.Named(name) {
			text += fmt.Sprintln(s.Lines, s.Source.Kind, s.Source.Remotes)
		}
	}
	return text
}

func TestAnEditedLockIsAsIfReadAgain(t *testing.T) {
	property.Check(t, 500, func(t *rapid.T) {
		kept := Parse(untidy(t))
		for range 12 {
			fresh := Parse(kept.String())
			edit := anyEdit(t)
			edit(kept)
			edit(fresh)
			if got, want := describe(kept), describe(Parse(fresh.String())); got != want {
				t.Fatalf("got:\n%s\nwant:\n%s", got, want)
			}
		}
	})
}
