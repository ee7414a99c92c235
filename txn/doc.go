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
// hard links to the old file keep its contents. A file that only moves is not
// copied: a hard link in the state directory holds it until step 4.
//
// Recovery runs in [Open] and may itself be killed and rerun. Unless forced, it
// never overwrites a file that matches neither recorded hash: someone else
// wrote that.
//
// # Isolation
//
// Updates run one at a time, across processes. Against a program that takes no
// lock, a commit checks all that its transaction learned: contents, listings,
// absences, links and the results of Stat. If it returns nil, the transaction
// would have seen the same had it run alone at the moment of that check. One
// window remains, from the check of a path to the end of the commit.
//
// Readers use [Store.Snapshot] to see each commit wholly or not at all.
//
// # Names
//
// Names are slash-separated and clean. They are relative to the root, or
// absolute for places outside it. Reads follow every symbolic link. A write
// under the root must stay there once links are resolved, and no write may
// touch a .git directory, a lock file or the state directory.
package txn
