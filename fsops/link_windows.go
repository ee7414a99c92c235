package fsops

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"unicode/utf16"

	"golang.org/x/sys/windows"

	"github.com/socketpatch/socket-patch/internal/disk"
)

// Symlink makes a junction where one will do, as npm and pnpm do: a symbolic
// link needs Developer Mode. A junction leads to a local directory by its
// absolute path.
func (system) Symlink(target, name string, _ disk.Owner, toDir func() bool) (err error) {
	const unprivileged = 0x2 // SYMBOLIC_LINK_FLAG_ALLOW_UNPRIVILEGED_CREATE
	onDrive := filepath.IsAbs(target) && len(filepath.VolumeName(target)) == len("C:")
	switch {
	case !toDir():
		err = symlink(target, name, unprivileged)
	case onDrive:
		err = junction(target, name)
	default:
		err = symlink(target, name, unprivileged|windows.SYMBOLIC_LINK_FLAG_DIRECTORY)
	}
	if errors.Is(err, windows.ERROR_PRIVILEGE_NOT_HELD) {
		err = fmt.Errorf("%w; turn on Developer Mode", err)
	}
	if err != nil {
		return &fs.PathError{Op: "symlink", Path: name, Err: err}
	}
	return nil
}

// symlink stands in for [os.Symlink], which looks for the target beside the
// staged name to learn whether it is a directory.
func symlink(target, name string, flags uint32) error {
	link, err1 := windows.UTF16PtrFromString(name)
	text, err2 := windows.UTF16PtrFromString(target)
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	return windows.CreateSymbolicLink(link, text, flags)
}

func junction(target, name string) error {
	if err := os.Mkdir(name, 0o777); err != nil {
		return err
	}
	const itself = windows.O_FILE_FLAG_OPEN_REPARSE_POINT | windows.O_FILE_FLAG_BACKUP_SEMANTICS
	dir, err := os.OpenFile(name, os.O_WRONLY|itself, 0)
	if err == nil {
		data := mountPoint(target)
		var returned uint32
		err = windows.DeviceIoControl(windows.Handle(dir.Fd()), windows.FSCTL_SET_REPARSE_POINT,
			&data[0], uint32(len(data)), nil, 0, &returned, nil)
		err = errors.Join(err, dir.Close())
	}
	if err != nil {
		return errors.Join(err, os.Remove(name))
	}
	return nil
}

// mountPoint returns the REPARSE_DATA_BUFFER of a junction: the tag, the size of
// the rest, the offset and size of two names, and those names, each ending in NUL.
func mountPoint(target string) []byte {
	substitute := utf16.Encode([]rune(`\??\` + target + "\x00"))
	shown := utf16.Encode([]rune(target + "\x00"))
	first, second := uint16(2*len(substitute)), uint16(2*len(shown))
	header := []uint16{8 + first + second, 0, 0, first - 2, first, second - 2}
	data := binary.LittleEndian.AppendUint32(nil, windows.IO_REPARSE_TAG_MOUNT_POINT)
	for _, words := range [][]uint16{header, substitute, shown} {
		for _, word := range words {
			data = binary.LittleEndian.AppendUint16(data, word)
		}
	}
	return data
}

// isDirLink reports whether name is a junction or a link to a directory.
func isDirLink(name string) bool {
	path, err := windows.UTF16PtrFromString(name)
	if err != nil {
		return false
	}
	const both = windows.FILE_ATTRIBUTE_DIRECTORY | windows.FILE_ATTRIBUTE_REPARSE_POINT
	attrs, err := windows.GetFileAttributes(path)
	return err == nil && attrs&both == both
}
