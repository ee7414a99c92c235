package patch

import (
	"encoding/base64"
	"encoding/binary"
	"math"
	"slices"
	"testing"
)

const (
	deltaOld = "The first paragraph stays much as it was before.\nThe second paragraph moves up to the very top.\n"
	deltaNew = "The second paragraph moves up to the very top.\nNew!\nThe first paragraph stays much as it was Before.\n"
)

// sampleDelta comes from PyPI's bsdiff4. It has an empty step and seeks backwards.
func sampleDelta(t testing.TB) []byte {
	delta, err := base64.StdEncoding.DecodeString(`
QlNESUZGNDA8AAAAAAAAAC0AAAAAAAAAZQAAAAAAAABCWmg5MUFZJlNZ6iGZ5gAAA1lAWowAAKAAQABAACAAMQDTTQMmiGymPX6p0EHWgpig+LuS
KcKEh1EMzzBCWmg5MUFZJlNZ7TaMDQAAAMIBSAAEAEAAIAAwzTQSGjsA8XckU4UJDtNowNBCWmg5MUFZJlNZXs8TXQAAAVWAABAgAAABAgAAgCAA
IYNBmghccXckU4UJBezxNdA=`)
	if err != nil {
		t.Fatal(err)
	}
	return delta
}

func TestApplyDelta(t *testing.T) {
	delta := sampleDelta(t)
	if got, err := ApplyDelta([]byte(deltaOld), delta); string(got) != deltaNew {
		t.Fatalf("got %q, %v", got, err)
	}
	for n := range len(delta) - 12 { // the last bytes are bzip2's trailer
		if got, err := ApplyDelta([]byte(deltaOld), delta[:n]); err == nil {
			t.Errorf("cut to %d bytes, it gave %q", n, got)
		}
	}
	for field := range 3 {
		for _, value := range []uint64{1, 1000, MaxFileSize + 1, math.MaxInt64, math.MaxUint64} {
			lying := slices.Clone(delta)
			binary.LittleEndian.PutUint64(lying[8+8*field:], value)
			if _, err := ApplyDelta([]byte(deltaOld), lying); err == nil {
				t.Errorf("accepted %d in header field %d", value, field)
			}
		}
	}
}

func FuzzApplyDelta(f *testing.F) {
	f.Add([]byte(deltaOld), sampleDelta(f))
	f.Add([]byte{}, sampleDelta(f))
	f.Fuzz(func(t *testing.T, old, delta []byte) {
		got, err := ApplyDelta(old, delta)
		if err != nil {
			return
		}
		if _, _, size := triple(delta[8:]); int64(len(got)) != size || size > MaxFileSize {
			t.Fatalf("%d bytes from a delta that promises %d", len(got), size)
		}
	})
}
