package xmledit

import (
	"testing"

	"github.com/socketpatch/socket-patch/internal/text/splice"
)

func TestRemoveTakesBackAdd(t *testing.T) {
	for _, text := range []string{
		"<a/>", "<a />\n", "<a></a>", "<a>\r\n\t<b/>\r\n</a>", "\ufeff<a><b>\n  <!-- <c></c> -->\n</b></a>",
		"<a>\n  <b><c>\n    <d>é</d>\n  </c></b>\n</a>\n",
	} {
		for _, place := range []Place{First, Last} {
			added, err := Add(text, []string{"b", "c"}, place, "<new>", "\t<inner />", "</new>")
			if err != nil {
				t.Fatal(err)
			}
			root, err := Parse(added)
			if root.Get("b", "c", "new", "inner") == nil {
				t.Fatalf("%q became %q: %v", text, added, err)
			}
			if back, _ := splice.Apply(added, root.Get("b", "c", "new").Remove(added, false)); back != text {
				t.Errorf("%q came back as %q", text, back)
			}
		}
	}
}

func TestAttrKeepsEveryLetter(t *testing.T) {
	root, err := Parse(`<a plain="1 &amp; 2"><b name='é &lt;' /></a>`)
	if err != nil || root.Attr("plain") != "1 & 2" || root.Get("b").Attr("name") != "é <" {
		t.Errorf("got %q and %q, %v", root.Attr("plain"), root.Get("b").Attr("name"), err)
	}
}
