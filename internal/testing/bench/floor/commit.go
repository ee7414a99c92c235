//go:build unix

package main

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	journal = ".socket/floor"
	// syncers is how many syncs wait at once, for the device to merge.
	syncers = 32
)

// An edit replaces a file with the blob that has some hash.
type edit struct {
	file
	want, staged string
}

// change patches or restores the files that need it, all or nothing.
func change(files []file, patch bool) {
	var edits []edit
	for i, f := range files {
		e := edit{file: f, want: f.before, staged: journal + "/pending/" + strconv.Itoa(i)}
		if patch {
			e.want = f.after
		}
		if e.current != e.want {
			edits = append(edits, e)
		}
	}
	if edits == nil {
		return
	}
	// Growing the table of descriptors sleeps, so it is done once and meanwhile.
	go func() { _, _ = unix.FcntlInt(0, unix.F_DUPFD, len(edits)+16) }()
	log := prepare(edits)
	// A commit loses nobody's bytes, so it looks once more at what it replaces.
	each(len(edits), cores(), func(i int, buffer *[]byte) {
		if hash(read(edits[i].name, buffer)) != edits[i].current {
			check(fmt.Errorf("%s has changed", edits[i].name))
		}
	})
	record(log, "commit\n")
	replace(edits)
	record(log, "done\n")
	check(syscall.Rmdir(journal + "/pending"))
}

// prepare makes durable, as one group, a staged copy of each new file and a log
// from which the change can be finished or undone. It returns the log.
func prepare(edits []edit) int {
	check(os.MkdirAll(journal+"/pending", 0o700))
	log := create(journal+"/log", nil)
	staged := make([]int, len(edits))
	var buffer []byte
	for i, e := range edits {
		must(syscall.Write(log, read(e.name, &buffer)))
		data := read(".socket/blobs/"+e.want, &buffer)
		if hash(data) != e.want {
			check(fmt.Errorf("the blob %s is damaged", e.want))
		}
		staged[i] = create(e.staged, data)
		must(syscall.Write(log, append(data, e.name+" "+e.current+" "+e.want+"\n"...)))
	}
	dirs := []string{".socket", journal}
	each(1+len(dirs)+len(staged), syncers, func(i int, _ *[]byte) {
		switch {
		case i == 0:
			check(syscall.Fsync(log))
		case i <= len(dirs):
			syncDir(dirs[i-1])
		default:
			syncAndClose(staged[i-1-len(dirs)])
		}
	})
	return log
}

// replace renames the staged files into place, and syncs their directories as one group.
func replace(edits []edit) {
	each(len(edits), syncers, func(i int, _ *[]byte) { check(syscall.Rename(edits[i].staged, edits[i].name)) })
	dirs := make([]string, len(edits))
	for i, e := range edits {
		dirs[i] = path.Dir(e.name)
	}
	slices.Sort(dirs)
	dirs = slices.Compact(dirs)
	each(len(dirs), syncers, func(i int, _ *[]byte) { syncDir(dirs[i]) })
}

func record(log int, line string) {
	must(syscall.Write(log, []byte(line)))
	check(syscall.Fsync(log))
}

// create returns a new file, still open.
func create(name string, data []byte) int {
	fd := must(syscall.Open(name, syscall.O_WRONLY|syscall.O_CREAT|syscall.O_TRUNC, 0o644))
	must(syscall.Write(fd, data))
	return fd
}

func syncDir(name string) { syncAndClose(must(syscall.Open(name, syscall.O_RDONLY, 0))) }

func syncAndClose(fd int) {
	check(syscall.Fsync(fd))
	check(syscall.Close(fd))
}
