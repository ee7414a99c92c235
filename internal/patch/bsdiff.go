package patch

import (
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
)

const (
	deltaMagic  = "BSDIFF40"
	deltaHeader = len(deltaMagic) + 24
)

var errDamagedDelta = errors.New("damaged bsdiff delta")

// ApplyDelta returns the file that a bsdiff 4 delta makes of old. The delta
// is untrusted: time and memory are bounded by MaxFileSize, whatever it says.
func ApplyDelta(old, delta []byte) ([]byte, error) {
	if len(delta) < deltaHeader || !bytes.HasPrefix(delta, []byte(deltaMagic)) {
		return nil, errors.New("not a bsdiff 4 delta")
	}
	controlLen, diffLen, size := triple(delta[len(deltaMagic):])
	body := delta[deltaHeader:]
	if !fits(controlLen, len(body)) || !fits(diffLen, len(body[controlLen:])) || size < 0 {
		return nil, errDamagedDelta
	}
	if size > MaxFileSize {
		return nil, fmt.Errorf("the delta makes a file larger than %d MiB", MaxFileSize>>20)
	}
	control := bzip2.NewReader(bytes.NewReader(body[:controlLen]))
	diff := bzip2.NewReader(bytes.NewReader(body[controlLen:][:diffLen]))
	extra := bzip2.NewReader(bytes.NewReader(body[controlLen+diffLen:]))

	out := make([]byte, size)
	var step [24]byte
	var from int64
	// A step may yield no bytes, but bsdiff writes at most one per position.
	for rest, steps := out, int64(0); len(rest) > 0; steps++ {
		_, err := io.ReadFull(control, step[:])
		added, copied, seek := triple(step[:])
		if err != nil || steps > size || !fits(added, len(rest)) || !fits(copied, len(rest[added:])) {
			return nil, errDamagedDelta
		}
		_, diffErr := io.ReadFull(diff, rest[:added])
		_, extraErr := io.ReadFull(extra, rest[added:][:copied])
		if diffErr != nil || extraErr != nil {
			return nil, errDamagedDelta
		}
		for i := range added {
			if fits(from+i, len(old)-1) {
				rest[i] += old[from+i]
			}
		}
		rest, from = rest[added+copied:], from+added+seek
	}
	return out, nil
}

func fits(n int64, limit int) bool { return n >= 0 && n <= int64(limit) }

// triple reads three little-endian sign-magnitude integers.
func triple(data []byte) (a, b, c int64) {
	read := func(at int) int64 {
		bits := binary.LittleEndian.Uint64(data[at:])
		if bits > math.MaxInt64 {
			return -int64(bits & math.MaxInt64)
		}
		return int64(bits)
	}
	return read(0), read(8), read(16)
}
