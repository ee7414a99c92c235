package wal

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
)

const (
	magic      = "\xf7WL"
	version    = 1
	headerSize = 28
)

func checksum(data []byte) uint32 {
	return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))
}

type header struct {
	version byte
	index   uint64
	synced  uint64
	sum     uint32
}

// seal returns the entry that holds a record.
func seal(record []byte, index, synced uint64) []byte {
	entry := make([]byte, 0, headerSize+len(record))
	entry = append(append(entry, magic...), version)
	entry = binary.LittleEndian.AppendUint64(entry, index)
	entry = binary.LittleEndian.AppendUint64(entry, synced)
	entry = binary.LittleEndian.AppendUint32(entry, checksum(record))
	entry = binary.LittleEndian.AppendUint32(entry, checksum(entry))
	return append(entry, record...)
}

func parseHeader(data []byte) (header, bool) {
	if len(data) < headerSize || string(data[:len(magic)]) != magic ||
		binary.LittleEndian.Uint32(data[24:]) != checksum(data[:24]) {
		return header{}, false
	}
	return header{
		version: data[3],
		index:   binary.LittleEndian.Uint64(data[4:]),
		synced:  binary.LittleEndian.Uint64(data[12:]),
		sum:     binary.LittleEndian.Uint32(data[20:]),
	}, true
}

// contents is the intact start of a segment.
type contents struct {
	records [][]byte
	size    int64  // in bytes
	synced  uint64 // how many records are known to be durable
	doubted []byte // the entries after those
}

func parse(data []byte) (contents, error) {
	var c contents
	whole, starts := data, []int64{0}
	for len(data) > 0 {
		length, n := binary.Uvarint(data)
		if n <= 0 || length > uint64(len(data)-n) {
			break
		}
		entry := data[n : n+int(length)]
		h, ok := parseHeader(entry)
		if ok && h.version > version {
			return contents{}, fmt.Errorf("%w: version %d", ErrNewerFormat, h.version)
		}
		if !ok || h.index != uint64(len(c.records)+1) || h.synced >= h.index || h.sum != checksum(entry[headerSize:]) {
			break
		}
		c.records = append(c.records, entry[headerSize:])
		c.size += int64(n + len(entry))
		c.synced, starts = h.synced, append(starts, c.size)
		data = data[n+len(entry):]
	}
	if next := uint64(len(c.records) + 1); wasSynced(data, next) {
		return contents{}, fmt.Errorf("%w: record %d, at byte %d", ErrCorrupt, next, c.size)
	}
	c.doubted = whole[starts[c.synced]:c.size]
	return c, nil
}

// wasSynced reports whether some header in tail says that the record with the
// given index was durable. An intact record after a broken one proves nothing
// by itself: a power cut may keep any part of what was not synced.
func wasSynced(tail []byte, index uint64) bool {
	for {
		at := bytes.Index(tail, []byte(magic))
		if at < 0 {
			return false
		}
		if h, ok := parseHeader(tail[at:]); ok && h.synced >= index {
			return true
		}
		tail = tail[at+1:]
	}
}
