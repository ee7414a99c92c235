//go:build unix

package main

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"unsafe"

	"github.com/tidwall/gjson"
)

// A file is one that a patch changes, in one installed copy. The rest are hashes.
type file struct{ name, before, after, current string }

// copies maps a directory to its release, as name@version.
type copies map[string]string

// survey finds every copy of each patched release, and hashes its patched files.
func survey() (files []file) {
	if _, err := os.Lstat(journal + "/pending"); err == nil {
		check(errors.New("a transaction is unfinished"))
	}
	var patches map[string]gjson.Result
	var locked copies
	var group sync.WaitGroup
	group.Go(func() {
		patches = readManifest()
		locked = readLock(patches)
	})
	found := crawl()
	group.Wait()
	// What lies where the lock puts a release is a copy, whatever it calls itself.
	maps.Copy(found, locked)
	for dir, release := range found {
		for key, hashes := range patches[release].ForEach {
			if hashes.IsObject() {
				name := dir + strings.TrimPrefix(key.Str, "package")
				before, after := hashes.Get("beforeHash").Str, hashes.Get("afterHash").Str
				files = append(files, file{name: name, before: before, after: after})
			}
		}
	}
	each(len(files), cores(), func(i int, buffer *[]byte) { files[i].current = hash(read(files[i].name, buffer)) })
	return files
}

// readManifest returns the files of each release's patch.
func readManifest() map[string]gjson.Result {
	patches := map[string]gjson.Result{}
	for purl, record := range gjson.Get(text(read(".socket/manifest.json", new([]byte))), "patches").ForEach {
		patches[strings.Replace(strings.TrimPrefix(purl.Str, "pkg:npm/"), "%40", "@", 1)] = record.Get("files")
	}
	return patches
}

// readLock returns the places of the patched releases.
func readLock(patches map[string]gjson.Result) copies {
	const modules = "node_modules/"
	places := copies{}
	for dir, entry := range gjson.Get(text(read("package-lock.json", new([]byte))), "packages").ForEach {
		if i := strings.LastIndex(dir.Str, modules); i >= 0 {
			release := dir.Str[i+len(modules):] + "@" + entry.Get("version").Str
			if patches[release].Exists() {
				places[dir.Str] = release
			}
		}
	}
	return places
}

// crawl asks every installed package what it is, since an alias can hide a copy under any name.
func crawl() copies {
	found := copies{}
	var mu sync.Mutex
	for dirs := list("node_modules"); len(dirs) > 0; {
		var below []string
		each(len(dirs), cores(), func(i int, buffer *[]byte) {
			dir := dirs[i]
			release, inside := "", dir
			if dir[strings.LastIndexByte(dir, '/')+1] != '@' {
				start := text(readStart(dir+"/package.json", buffer))
				release = gjson.Get(start, "name").Str + "@" + gjson.Get(start, "version").Str
				inside += "/node_modules"
			}
			nested := list(inside)
			mu.Lock()
			defer mu.Unlock()
			found[dir] = release
			below = append(below, nested...)
		})
		dirs = below
	}
	return found
}

// list returns nothing for a directory that does not exist.
func list(dir string) (names []string) {
	fd, err := syscall.Open(dir, syscall.O_RDONLY|syscall.O_DIRECTORY, 0)
	if errors.Is(err, syscall.ENOENT) {
		return nil
	}
	check(err)
	defer syscall.Close(fd)
	buffer := make([]byte, 4096)
	for n := must(syscall.ReadDirent(fd, buffer)); n > 0; n = must(syscall.ReadDirent(fd, buffer)) {
		_, _, names = syscall.ParseDirent(buffer[:n], -1, names)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name[0] == '.' })
	for i, name := range names {
		names[i] = dir + "/" + name
	}
	return names
}

// read returns a whole file, in buffer.
func read(name string, buffer *[]byte) []byte {
	fd := must(syscall.Open(name, syscall.O_RDONLY, 0))
	defer syscall.Close(fd)
	var info syscall.Stat_t
	check(syscall.Fstat(fd, &info))
	return fill(fd, buffer, int(info.Size))
}

// readStart spares read's call for the size.
func readStart(name string, buffer *[]byte) []byte {
	fd := must(syscall.Open(name, syscall.O_RDONLY, 0))
	defer syscall.Close(fd)
	return fill(fd, buffer, 64<<10)
}

func fill(fd int, buffer *[]byte, size int) []byte {
	*buffer = slices.Grow((*buffer)[:0], size)
	return (*buffer)[:must(syscall.Read(fd, (*buffer)[:size]))]
}

// text shares the memory of data.
func text(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

// hash returns the SHA-256 id of a git blob, as the manifest has it.
func hash(data []byte) string {
	h := sha256.New()
	fmt.Fprintf(h, "blob %d\x00", len(data))
	h.Write(data)
	return hex.EncodeToString(h.Sum(nil))
}
