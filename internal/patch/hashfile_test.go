package patch

import (
	"bytes"
	"slices"
	"testing"
	"testing/fstest"
)

// chunked is a tree that reads in chunks of one size, as a network filesystem may.
type chunked struct {
	fstest.MapFS
	size int
}

func (c chunked) ReadChunks(name string, fn func([]byte) bool) error {
	for chunk := range slices.Chunk(c.MapFS[name].Data, c.size) {
		fn(chunk)
	}
	return nil
}

func TestHashFileIsTheSameHoweverItIsRead(t *testing.T) {
	for _, size := range []int{0, 1, 1000, 1001, 32 << 10, 64 << 10, 200_000} {
		for _, chunk := range []int{1000, 64 << 10} {
			data := bytes.Repeat([]byte{'x'}, size)
			got, err := HashFile(chunked{MapFS: fstest.MapFS{"f": {Data: data}}, size: chunk}, "f")
			if err != nil || got != Hash(data) {
				t.Errorf("%d bytes in chunks of %d: got %s, %v", size, chunk, got, err)
			}
		}
	}
}
