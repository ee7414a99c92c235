package splice

import "testing"

func TestRemoveLineUndoesAppendLine(t *testing.T) {
	for before, after := range map[string]string{
		"":          "x\n",
		BOM:         BOM + "x\n",
		"a\n":       "a\nx\n",
		"a":         "a\nx",
		"a\r\nb":    "a\r\nb\r\nx",
		"a\r\n\r\n": "a\r\n\r\nx\r\n",
	} {
		if got := AppendLine(before, "x"); got != after {
			t.Errorf("AppendLine(%q) = %q, want %q", before, got, after)
		}
		if got := RemoveLine(after, "x"); got != before {
			t.Errorf("RemoveLine(%q) = %q, want %q", after, got, before)
		}
	}
}

func TestApply(t *testing.T) {
	got, err := Apply("abcdef", Edit{4, 6, "Z"}, Edit{1, 1, "1"}, Edit{1, 1, "2"}, Edit{1, 2, ""})
	if want := "a12cdZ"; got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	if _, err := Apply("abcdef", Edit{0, 3, ""}, Edit{2, 4, ""}); err == nil {
		t.Error("overlapping edits were applied")
	}
}
