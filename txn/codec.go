package txn

import "encoding/binary"

// A codec reads or writes fields, so that one walk defines both directions.
type codec struct {
	data    []byte
	version byte // of the record
	reading bool
	failed  bool
}

func number[T ~int | ~int8 | ~int64 | ~uint8 | ~uint32](k *codec, v *T) {
	if !k.reading {
		k.data = binary.AppendVarint(k.data, int64(*v))
		return
	}
	x, n := binary.Varint(k.data)
	if n <= 0 || int64(T(x)) != x {
		k.failed = true
		return
	}
	*v, k.data = T(x), k.data[n:]
}

// length codes a count of things that take at least a byte each.
func (k *codec) length(n int) int {
	if number(k, &n); k.reading && (n < 0 || n > len(k.data)) {
		k.failed = true
		return 0
	}
	return n
}

func (k *codec) flag(v *bool) {
	n := 0
	if *v {
		n = 1
	}
	if number(k, &n); k.reading {
		*v = n != 0
	}
}

func (k *codec) text(s *string) {
	if n := k.length(len(*s)); k.reading {
		*s, k.data = string(k.data[:n]), k.data[n:]
	} else {
		k.data = append(k.data, *s...)
	}
}

func (k *codec) fixed(b []byte) {
	if !k.reading {
		k.data = append(k.data, b...)
		return
	}
	n := copy(b, k.data)
	k.data, k.failed = k.data[n:], k.failed || n < len(b)
}

func list[T any](k *codec, items *[]T, fields func(*T)) {
	for i := range k.length(len(*items)) {
		if k.failed {
			return
		}
		if k.reading {
			*items = append(*items, *new(T))
		}
		fields(&(*items)[i])
	}
}

func (k *codec) blob(b *[]byte) {
	if n := k.length(len(*b)); k.reading {
		*b, k.data = k.data[:n], k.data[n:]
	} else {
		k.data = append(k.data, *b...)
	}
}
