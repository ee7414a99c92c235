package lock

import (
	"crypto/md5"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

const hashKey = "content-hash"

func lockedHash(lock string) string { return jsonedit.Get(lock, hashKey).Str }

func withHashOf(lock, manifest string) string {
	return jsonedit.Set(lock, jsonedit.Quote(contentHash(manifest)), hashKey)
}

// contentHash returns the digest by which Composer tells whether a lock is up to date.
func contentHash(manifest string) string {
	var members []string
	if platform := jsonedit.Get(manifest, "config", "platform"); platform.Type != gjson.Null {
		members = append(members, `"config":{"platform":`+asPHP(platform)+"}")
	}
	for _, key := range []string{
		"conflict", "extra", "minimum-stability", "name", "prefer-stable", "provide", "replace", "repositories",
		"require", "require-dev", "version",
	} {
		if value := jsonedit.Get(manifest, key); value.Exists() {
			members = append(members, quoteAsPHP(key)+":"+asPHP(value))
		}
	}
	text := "[]"
	if len(members) > 0 {
		text = "{" + strings.Join(members, ",") + "}"
	}
	return fmt.Sprintf("%x", md5.Sum([]byte(text)))
}

// asPHP returns what json_encode makes of a value that was decoded to arrays.
func asPHP(value gjson.Result) string {
	switch {
	case value.Type == gjson.String:
		return quoteAsPHP(value.Str)
	case value.Type == gjson.Number && strings.ContainsAny(value.Raw, ".eE"):
		return strconv.FormatFloat(value.Num, 'f', -1, 64)
	case value.Type != gjson.JSON:
		return value.Raw
	}
	// PHP has one type for both, and calls it a list if its keys count up from 0.
	var keys, values []string
	isList := true
	for key, item := range value.ForEach {
		if value.IsObject() {
			if earlier := slices.Index(keys, key.Str); earlier >= 0 {
				values[earlier] = asPHP(item)
				continue
			}
			isList = isList && key.Str == strconv.Itoa(len(keys))
			keys = append(keys, key.Str)
		}
		values = append(values, asPHP(item))
	}
	if isList {
		return "[" + strings.Join(values, ",") + "]"
	}
	for i, key := range keys {
		values[i] = quoteAsPHP(key) + ":" + values[i]
	}
	return "{" + strings.Join(values, ",") + "}"
}

func quoteAsPHP(s string) string {
	const special, letters = "\"\\/\b\f\n\r\t", `"\/bfnrt`
	out := []byte{'"'}
	for _, unit := range utf16.Encode([]rune(s)) {
		switch i := strings.IndexRune(special, rune(unit)); {
		case i >= 0:
			out = append(out, '\\', letters[i])
		case unit < 0x20 || unit > 0x7f:
			out = fmt.Appendf(out, `\u%04x`, unit)
		default:
			out = append(out, byte(unit))
		}
	}
	return string(out) + `"`
}
