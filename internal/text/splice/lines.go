package splice

import "strings"

// RemoveLines takes out each line that drop picks, which gets it without its line end.
// A file with no final newline stays without one.
func RemoveLines(text string, drop func(line string) bool) string {
	body := strings.TrimPrefix(text, BOM)
	var kept strings.Builder
	for line := range strings.Lines(body) {
		if !drop(strings.TrimRight(line, "\r\n")) {
			kept.WriteString(line)
		}
	}
	rest := kept.String()
	if !strings.HasSuffix(body, "\n") && strings.HasSuffix(rest, "\n") {
		rest = strings.TrimSuffix(strings.TrimSuffix(rest, "\n"), "\r")
	}
	return text[:len(text)-len(body)] + rest
}
