package txn

import "io/fs"

// A Phase orders the changes of a transaction. Phases apply from lowest to
// highest, each durable before the next starts, so that the tree is usable at
// every point even before recovery. Any value is a phase, and an empty one
// costs nothing. Changes within a phase are in no order.
//
// A path that is changed several times takes the earliest of the phases. An
// edit that changed nothing, or that was taken back, does not count.
type Phase int8

// The usual phases.
const (
	Add    Phase = -8 // what the new state needs
	Switch Phase = 0  // the change itself; the default
	Clean  Phase = 8  // what only the old state needed
)

// An Option adjusts one edit.
type Option func(*editOptions)

type editOptions struct {
	phase       Phase
	perm        fs.FileMode
	hasPerm     bool
	group       string
	replaceLink bool
	secret      bool
	exclusive   bool
}

func optionsOf(opts []Option) (o editOptions) {
	for _, opt := range opts {
		opt(&o)
	}
	return o
}

// InPhase puts the edit in a phase other than [Switch].
func InPhase(p Phase) Option { return func(o *editOptions) { o.phase = p } }

// Perm sets the permissions, before the umask, of a file or directory that the
// edit creates. The defaults are 0666 and 0777. As with [os.WriteFile], an
// existing file keeps its mode; [Tx.Chmod] changes that.
func Perm(perm fs.FileMode) Option {
	return func(o *editOptions) { o.perm, o.hasPerm = perm.Perm(), true }
}

// Reinstallable puts the edit in a group of files that another tool may
// replace or delete at any time, such as an installed package. If that has
// happened by the time of recovery, the group is dropped and is no conflict.
func Reinstallable(group string) Option { return func(o *editOptions) { o.group = group } }

// ReplaceLink makes a write to a symbolic link replace the link, rather than
// the file that it points at.
func ReplaceLink() Option { return func(o *editOptions) { o.replaceLink = true } }

// Exclusive makes an edit that would create or replace a name fail with
// [fs.ErrExist] if anything has that name, even a link that leads nowhere.
func Exclusive() Option { return func(o *editOptions) { o.exclusive = true } }

// Secret marks a file that may hold credentials, of at most 64 MiB. Once the
// transaction is over, the state directory has only its hashes and the bytes
// that the transaction added or removed, which must fit in 4 MiB.
func Secret() Option { return func(o *editOptions) { o.secret = true } }
