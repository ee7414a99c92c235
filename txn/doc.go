// Package txn changes many files as one step.
//
// Once recovery has run, every file in a transaction is old or every file is
// new. Four orderings keep that true:
//
//  1. Old and new contents are durable before the commit record is.
//  2. No project file changes before the commit record is durable.
//  3. Each phase is durable before the next one starts.
//  4. The transaction is retired only after its last phase is durable.
//
// Files are replaced by renaming, so at any moment each is whole, and other
// hard links to the old file keep its contents.
//
// Recovery runs in [Open] and may itself be killed and rerun. Unless forced, it
// never overwrites a file that matches neither recorded hash: someone else
// wrote that.
//
// # Names
//
// Names are slash-separated and clean. They are relative to the root, or
// absolute for places outside it. Reads follow every symbolic link. A write
// under the root must stay there once links are resolved, and no write may
// touch a .git directory, a lock file or the state directory.
package txn
