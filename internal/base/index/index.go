// Package index groups and filters lists.
package index

// By keeps the order within each group. A group of one, the usual case, shares
// the list's memory.
func By[T any, K comparable](list []T, key func(T) K) map[K][]T {
	groups := make(map[K][]T, len(list))
	for i, v := range list {
		k := key(v)
		if others, ok := groups[k]; ok {
			groups[k] = append(others, v)
		} else {
			groups[k] = list[i : i+1 : i+1]
		}
	}
	return groups
}

// Filter returns the values that keep accepts, and leaves list as it is.
func Filter[T any](list []T, keep func(T) bool) (kept []T) {
	for _, v := range list {
		if keep(v) {
			kept = append(kept, v)
		}
	}
	return kept
}
