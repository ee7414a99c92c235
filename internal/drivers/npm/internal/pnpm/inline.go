package pnpm

import (
	"maps"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
)

// isInline reports whether a table stands after its key, as in `overrides: {}`.
func isInline(section *node) bool { return section != nil && section.value != "" }

// inlineMembers returns the keys and values, in turn, of the workspace file's
// overrides if those are inline.
func (s *settings) inlineMembers() ([]*yaml.Node, *ecosystems.Problem) {
	section := s.workspace.root.get("overrides")
	if !isInline(section) {
		return nil, nil
	}
	var parsed yaml.Node
	err := yaml.Unmarshal([]byte(section.value), &parsed)
	if err != nil || len(parsed.Content) != 1 || parsed.Content[0].Anchor != "" {
		return nil, diag.New(codes.VendorOverrideConflict,
			"the overrides of %s are not a plain mapping", workspaceName).
			Fix("write them one to a line, or use --mode hosted")
	}
	return parsed.Content[0].Content, nil
}

// unfold writes inline overrides one to a line, so that members can come and
// go. The ledger keeps their former text for refold.
func (s *settings) unfold() error {
	doc := s.workspace
	section := doc.root.get("overrides")
	if !isInline(section) {
		return nil
	}
	members, problem := s.inlineMembers()
	if problem != nil {
		return problem
	}
	lines := ""
	for i := 0; i+1 < len(members); i += 2 {
		lines += "\n  " + quote(members[i].Value, "") + ": " + quote(members[i+1].Value, "'")
	}
	s.created.InlineOverrides = strings.ReplaceAll(doc.text[section.colon+1:section.valueEnd], "\r\n", "\n")
	doc.replace(section.colon+1, section.valueEnd, "")
	doc.replace(section.end, section.end, lines)
	return doc.settle()
}

// refold gives the overrides their former text, once they say just what it did.
func (s *settings) refold() error {
	doc, former := s.workspace, s.created.InlineOverrides
	section := doc.root.get("overrides")
	var table map[string]string
	if former == "" || section == nil || isInline(section) || yaml.Unmarshal([]byte(former), &table) != nil {
		return nil
	}
	if !maps.Equal(table, overridesOf(doc)) {
		return nil
	}
	doc.replace(section.colon+1, section.colon+1, former)
	for member := range section.children() {
		doc.remove(member)
	}
	s.created.InlineOverrides = ""
	return doc.settle()
}
