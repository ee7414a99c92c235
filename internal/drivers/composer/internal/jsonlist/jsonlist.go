// Package jsonlist adds and removes the items of a JSON array or object, and keeps
// every other byte. Removing an item that was added gives back the text as it was.
//
// Each function takes and returns the raw text of the array or object.
package jsonlist

import (
	"strings"

	"github.com/tidwall/gjson"
)

// An Item is an element of an array, or a member of an object.
type Item struct {
	Value gjson.Result
	// start is where the member's key begins, or else the value.
	start int
}

func (i Item) end() int { return i.Value.Index + len(i.Value.Raw) }

// Items returns them in order. Any other value has none.
func Items(list string) (items []Item) {
	parsed := gjson.Parse(list)
	if parsed.Type != gjson.JSON {
		return nil
	}
	for key, value := range parsed.ForEach {
		item := Item{Value: value, start: value.Index}
		if parsed.IsObject() {
			item.start = key.Index
		}
		items = append(items, item)
	}
	return items
}

// Lead returns the white space before the first item.
func Lead(list string) string {
	return list[1 : len(list)-len(strings.TrimLeft(list[1:], " \t\r\n"))]
}

// Prepend adds a first item to a list that has some.
func Prepend(list, item string) string {
	return list[:1] + Lead(list) + item + "," + list[1:]
}

// Append adds a last item.
func Append(list, item string) string {
	items := Items(list)
	if len(items) == 0 {
		return list[:1] + item + list[1:]
	}
	end := items[len(items)-1].end()
	return list[:end] + "," + Lead(list) + item + list[end:]
}

// Replace gives the item at an index another value.
func Replace(list string, index int, value string) string {
	item := Items(list)[index]
	return list[:item.Value.Index] + value + list[item.end():]
}

// Remove takes out the item at an index.
func Remove(list string, index int) string {
	items := Items(list)
	switch {
	case index > 0:
		return list[:items[index-1].end()] + list[items[index].end():]
	case len(items) > 1:
		return list[:items[0].start] + list[items[1].start:]
	}
	return list[:1] + list[items[0].end():]
}
