package txn

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"sync"
)

var (
	errNotClosed = errors.New("the file was not closed")
	errTakenBack = errors.New("its savepoint was dropped")
)

// Create is [Tx.WriteFrom] for a producer that wants a writer. It fails at once
// if name cannot be written, but the edit is made by Close: until then, reads
// see what was there before.
//
// The update fails unless every writer was closed without an error, or was
// created under a savepoint that has been dropped.
func (tx *Tx) Create(name string, opts ...Option) (io.WriteCloser, error) {
	w := &fileWriter{tx: tx, name: name, opts: opts, spooler: newSpooler(tx)}
	err := tx.edit("create", name, true, opts, func(path string, o editOptions) error {
		trial := tx.mark()
		err := tx.putFile(path, o, contentOf(nil))
		tx.release(trial, false)
		tx.writers = append(tx.writers, w)
		return err
	})
	if err != nil {
		return nil, err
	}
	return w, nil
}

type fileWriter struct {
	tx   *Tx
	name string
	opts []Option

	mu      sync.Mutex
	spooler *spooler // nil once closed
	err     error    // the first failure

	takenBack bool // guarded by tx.mu
}

func (w *fileWriter) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.spooler == nil {
		return 0, pathError("write", w.name, fs.ErrClosed)
	}
	if w.err == nil {
		_, err := w.spooler.Write(data)
		w.err = pathError("write", w.name, err)
	}
	if w.err != nil {
		return 0, w.err
	}
	return len(data), nil
}

func (w *fileWriter) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.spooler == nil {
		return pathError("close", w.name, fs.ErrClosed)
	}
	if w.err == nil {
		w.err = w.put()
	}
	w.spooler = nil
	return w.err
}

func (w *fileWriter) put() error {
	data, err := w.spooler.content()
	if err != nil {
		return pathError("write", w.name, err)
	}
	return w.tx.edit("create", w.name, true, w.opts, func(path string, o editOptions) error {
		if w.takenBack {
			return errTakenBack
		}
		return w.tx.putFile(path, o, data)
	})
}

// writersErr says why the file of some writer is not in the transaction.
func (tx *Tx) writersErr() error {
	tx.mu.RLock()
	writers := tx.writers
	tx.mu.RUnlock()
	for _, w := range writers {
		w.mu.Lock()
		err := w.err
		if err == nil && w.spooler != nil {
			err = pathError("create", w.name, errNotClosed)
		}
		w.mu.Unlock()
		if err != nil {
			return err
		}
	}
	return nil
}

// WriteFile creates or replaces a file, and makes missing parents in the same
// phase. A replaced file keeps its mode, owner and extended attributes. Writing
// the bytes that are there already is no change. A symbolic link is written at
// its target.
func (tx *Tx) WriteFile(name string, data []byte, opts ...Option) error {
	return tx.WriteFrom(name, bytes.NewReader(data), opts...)
}

// WriteFrom is WriteFile for contents of any size, in bounded memory.
func (tx *Tx) WriteFrom(name string, r io.Reader, opts ...Option) error {
	data, err := tx.keep(r)
	if err != nil {
		return &fs.PathError{Op: "write", Path: name, Err: err}
	}
	return tx.edit("write", name, true, opts, func(path string, o editOptions) error {
		return tx.putFile(path, o, data)
	})
}
