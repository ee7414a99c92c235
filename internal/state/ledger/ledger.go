// Package ledger reads and writes the two files under .socket/vendor that
// remember the way back from a pin. The formats are the reference client's,
// so that either tool can undo the other's work.
package ledger

import (
	"errors"
	"io/fs"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
)

const version = 1

// read returns "" if there is no file.
func read(fsys fs.FS, name, code string, v any) (string, error) {
	text, err := jsonedit.Read(fsys, name)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if have := jsonedit.Get(text, "version").Int(); have > version {
		return "", diag.New(codes.StateTooNew, "%s has format version %d, and the newest known is %d", name, have, version).Fix("upgrade socket-patch")
	}
	if err == nil {
		err = jsonedit.Unmarshal(name, text, v)
	}
	if err != nil {
		return "", diag.New(code, "%w", err)
	}
	return text, nil
}

func damaged(name, code string, cause error) error {
	return diag.New(code, "%s: %w", name, cause).Fix("restore it from version control")
}
