version: "2"

linters:
  default: standard
  disable: [govet] # make lint runs go vet itself
  enable:
    - bodyclose
    - depguard
    - errorlint
    - forbidigo
    - misspell
    - nolintlint
    - unconvert
  settings:
    # A file changes only as a record of a transaction.
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^os\.(Chmod|Chown|Chtimes|CopyFS|Create|CreateTemp|Lchown|Link|Mkdir|MkdirAll|MkdirTemp|OpenFile|Remove|RemoveAll|Rename|Symlink|Truncate|WriteFile)$
          msg: change files through a txn.Tx
        - pattern: ^os\.(Root|File)\.(Chmod|Chown|Chtimes|Create|Lchown|Link|Mkdir|MkdirAll|OpenFile|Remove|RemoveAll|Rename|Symlink|Truncate|WriteFile)$
          msg: change files through a txn.Tx
        - pattern: ^(syscall|unix|windows)\.(Creat|Open|F?[Cc]hmod|[FL]?[Cc]hown|F?[Tt]runcate|Link|Mkdir|Mknod|MoveFile|Rename|Rmdir|Symlink|Unlink|Write|Pwrite|CreateFile|DeleteFile)
          msg: change files through a txn.Tx
        - pattern: ^rapid\.(Check|MakeCheck)$
          msg: use property.Check, which fails if no case ran
    depguard:
      rules:
        # internal/tools/rules rejects the ecosystems' names in the same packages.
        core:
          files:
            - "**/internal/{attest,author,cli,driver,patch,project}/**"
            - "**/internal/{reconcile,report,service,state,survey,verdict}/**"
            - "!$test"
          deny:
            - pkg: github.com/socketpatch/socket-patch/internal/drivers/
              desc: the core knows an ecosystem only as a driver.Driver
            - pkg: github.com/socketpatch/socket-patch/ecosystems/
              desc: the core knows an ecosystem only as a driver.Driver
        writers:
          files: ["$all", "!$test", "!**/fsops/**", "!**/wal/**", "!**/txn/**"]
          deny:
            - pkg: io/ioutil
              desc: change files through a txn.Tx
            - pkg: github.com/google/renameio
              desc: change files through a txn.Tx
        planners:
          files: ["**/internal/drivers/**", "**/internal/archive/**", "**/internal/reconcile/**", "!$test"]
          deny:
            - pkg: github.com/socketpatch/socket-patch/fsops
              desc: a planner stages edits in a transaction
            - pkg: os/exec
              desc: a planner asks through Project.Ask
            - pkg: net/http
              desc: a planner does not fetch
        engine:
          files: ["**/txn/**", "**/wal/**", "**/fsops/**", "!$test"]
          deny:
            - pkg: github.com/socketpatch/socket-patch/ecosystems
              desc: the engine knows nothing of packages
            - pkg: github.com/socketpatch/socket-patch/internal/patch
              desc: the engine knows nothing of patches
  exclusions:
    presets: [std-error-handling]
    rules:
      # The packages that do the writing, and programs that are not the product.
      - linters: [forbidigo]
        path: ^(fsops|wal|examples|internal/(scratch|testing|tools))/|_test\.go$
        text: change files through
      - linters: [forbidigo]
        path: ^internal/testing/property/
        text: use property.Check

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
