package splice

import "testing"

func TestRemoveLinesUndoesAppendLine(t *testing.T) {
	for _, before := range []string{"", BOM, "a\n", "a", "a\r\nb", BOM + "a\r\n\r\n"} {
		longer := AppendLine(AppendLine(before, "x"), "x")
		if got := RemoveLines(longer, func(line string) bool { return line == "x" }); got != before {
			t.Errorf("%q came back as %q", before, got)
		}
	}
}
