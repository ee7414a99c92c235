package driver

import "github.com/socketpatch/socket-patch/ecosystems"

// A plan may write thousands of copies. What they share, such as a lock, is
// read once for all of them, or the work would grow with the square of the project.

// A Check returns an error unless a surveyed copy is still that release.
type Check func(ecosystems.Copy) error

// EachAlone is the Confirm of an ecosystem in which a copy's own files tell.
func EachAlone(confirm func(ecosystems.FS, ecosystems.Copy) error) func(ecosystems.FS) Check {
	return func(fsys ecosystems.FS) Check {
		return func(c ecosystems.Copy) error { return confirm(fsys, c) }
	}
}

// A Batch is an ecosystems.Unsharer for the copies of one draft. After an
// error, the draft is of no use.
type Batch interface {
	Unshare(ecosystems.Copy) (ecosystems.Copy, error)
	Reshare(ecosystems.Copy) error
	// Finish stages the edits that the copies have in common.
	Finish() error
}

// An Unsharer begins a Batch. It reads nothing until that is used.
type Unsharer func(*ecosystems.Draft) Batch

// Unshare implements ecosystems.Unsharer, with a batch of one.
func (begin Unsharer) Unshare(d *ecosystems.Draft, c ecosystems.Copy) (ecosystems.Copy, error) {
	batch := begin(d)
	own, err := batch.Unshare(c)
	if err != nil {
		return own, err
	}
	return own, batch.Finish()
}

// Reshare implements ecosystems.Unsharer, with a batch of one.
func (begin Unsharer) Reshare(d *ecosystems.Draft, c ecosystems.Copy) error {
	batch := begin(d)
	if err := batch.Reshare(c); err != nil {
		return err
	}
	return batch.Finish()
}

// OneByOne is the Unsharer of an ecosystem whose copies have no edits in common.
func OneByOne(u ecosystems.Unsharer) Unsharer {
	return func(d *ecosystems.Draft) Batch { return oneByOne{unsharer: u, draft: d} }
}

type oneByOne struct {
	unsharer ecosystems.Unsharer
	draft    *ecosystems.Draft
}

func (o oneByOne) Unshare(c ecosystems.Copy) (ecosystems.Copy, error) {
	return o.unsharer.Unshare(o.draft, c)
}

func (o oneByOne) Reshare(c ecosystems.Copy) error { return o.unsharer.Reshare(o.draft, c) }
func (oneByOne) Finish() error                     { return nil }
