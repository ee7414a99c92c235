package berry

import (
	"net/url"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/drivers/npm/internal/yarnlock"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

// save stages blocks as Yarn would write them. A lock that Yarn did not sort
// keeps its order, and twins that it did not merge stay apart.
func (l *lock) save(d *ecosystems.Draft, blocks []yarnlock.Block) error {
	if slices.Equal(blocks, l.Blocks) {
		return nil
	}
	blocks = l.merged(blocks)
	if slices.IsSortedFunc(l.Blocks, byKey) {
		slices.SortStableFunc(blocks, byKey)
	}
	return l.Save(d, blocks)
}

func (l *lock) merged(blocks []yarnlock.Block) (out []yarnlock.Block) {
	old := map[yarnlock.Block]bool{}
	for _, b := range l.Blocks {
		old[b] = true
	}
	places := map[string]int{}
	for _, b := range blocks {
		resolution := b.Get("resolution")
		i, twin := places[resolution]
		if !twin || old[b] && old[out[i]] {
			places[resolution], out = len(out), append(out, b)
			continue
		}
		patterns := append(out[i].Patterns(), b.Patterns()...)
		if out[i].Get("checksum") == "" {
			out[i] = b
		}
		out[i] = withPatterns(out[i], patterns)
	}
	return out
}

func byKey(a, b yarnlock.Block) int { return strings.Compare(sortKey(a), sortKey(b)) }

func sortKey(b yarnlock.Block) string {
	if key := b.Key(); key != yarnlock.Metadata {
		return strings.Trim(key, `"`)
	}
	return ""
}

func withPatterns(b yarnlock.Block, patterns []string) yarnlock.Block {
	patterns = slices.Compact(slices.Sorted(slices.Values(patterns)))
	if slices.Equal(patterns, slices.Sorted(slices.Values(b.Patterns()))) {
		return b
	}
	return b.WithKey(quote(strings.Join(patterns, ", ")))
}

func withField(b yarnlock.Block, name, value string) yarnlock.Block {
	return b.With(name, name+": "+quote(value))
}

// withChecksum spells a checksum like the lock's others: Yarn 4.0 leaves out
// the cacheKey before them.
func (l *lock) withChecksum(b yarnlock.Block, sum string) yarnlock.Block {
	model := b.Get("checksum")
	for i := 0; model == "" && i < len(l.Blocks); i++ {
		model = l.Blocks[i].Get("checksum")
	}
	if model != "" && !strings.Contains(model, "/") {
		sum = strings.TrimPrefix(sum, cacheKey+"/")
	}
	return withField(b, "checksum", sum)
}

// hasChecksum is false for an optional package that is built for one platform.
// Yarn leaves its checksum out, so that every platform writes the same lock.
func hasChecksum(b yarnlock.Block) bool {
	return b.Field("checksum") != "" || b.Field("conditions") == ""
}

// quote spells a string as Yarn does: bare only if YAML cannot misread it.
func quote(s string) string {
	if s == "" || strings.ContainsAny(s[:1], "-?&*!|>'\"%@` \t") || strings.ContainsAny(s, ",][{}:#\r\n") || strings.TrimRight(s, " \t") != s {
		return jsonedit.Quote(s)
	}
	return s
}

// encode is JavaScript's encodeURIComponent.
func encode(s string) string {
	return strings.NewReplacer("+", "%20", "%21", "!", "%27", "'", "%28", "(", "%29", ")", "%2A", "*").Replace(url.QueryEscape(s))
}
