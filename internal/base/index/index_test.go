package index

import (
	"reflect"
	"slices"
	"testing"
)

func TestGroupsKeepTheirOrderAndLeaveTheListAlone(t *testing.T) {
	list := []string{"a1", "b1", "a2", "c1", "a3"}
	before := slices.Clone(list)
	got := By(list, func(s string) byte { return s[0] })
	if want := map[byte][]string{'a': {"a1", "a2", "a3"}, 'b': {"b1"}, 'c': {"c1"}}; !reflect.DeepEqual(got, want) || !slices.Equal(list, before) {
		t.Errorf("got %v, and the list is %v", got, list)
	}
}
