# Hooks for pre-commit. docs/ci.md says how to use them.

# A change to any file may undo a patch, and so may an install, which changes none.
- id: socket-patch
  name: security patches are in effect
  description: Builds socket-patch with Go, and runs its status.
  language: golang
  entry: socket-patch status
  always_run: true
  pass_filenames: false
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0

- id: socket-patch-system
  name: security patches are in effect
  description: Runs the status of the socket-patch that is on the PATH.
  language: system
  entry: socket-patch status
  always_run: true
  pass_filenames: false
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0

# pre-commit sets unstaged edits aside but leaves untracked files, so status would pass on a patch that the commit lacks.
- id: socket-patch-added
  name: security patches are added to git
  description: Fails if a file under .socket is neither tracked nor ignored.
  language: system
  entry: |
    sh -c '
      untracked=$(git ls-files --others --exclude-standard -- ":(glob)**/.socket/**" ":!*/apply.lock") || exit
      [ -z "$untracked" ] && exit
      printf "Other checkouts need these files; git add them:\n%s\n" "$untracked"
      exit 1'
  always_run: true
  pass_filenames: false
  stages: [pre-commit, manual]
  minimum_pre_commit_version: 3.2.0
