name: socket-patch gate
description: Fails the job unless every security patch of the project is in effect. Not affiliated with Socket.

inputs:
  working-directory:
    description: The project's directory.
    default: .
  recursive:
    description: With true, also check the projects below that have no patches of their own.
    default: "false"
  exclude:
    description: Globs of directories to pass over, one a line.
    default: ""
  gate:
    description: With false, only put socket-patch on the PATH.
    default: "true"

# Inputs reach the scripts through the environment, so that none is read as code.
runs:
  using: composite
  steps:
    # The action's ref may be a branch, so the cache's key is the source itself.
    - id: source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        hash=$(find go.mod go.sum cmd ecosystems fsops internal txn wal -type f | LC_ALL=C sort |
          tr '\n' '\0' | xargs -0 cat | git hash-object --stdin)
        echo "hash=$hash" >> "$GITHUB_OUTPUT"

    - uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/socket-patch-${{ steps.source.outputs.hash }}
        key: socket-patch-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.hash }}

    # The job's own Go builds it, since setting up another would change the one that later steps get.
    - shell: bash
      env:
        HASH: ${{ steps.source.outputs.hash }}
      run: |
        bin="$RUNNER_TEMP/socket-patch-$HASH"
        if [ ! -x "$bin/socket-patch" ]; then
          if ! command -v go > /dev/null; then
            echo "::error::socket-patch is built with Go, which this runner lacks; add actions/setup-go before this step"
            exit 1
          fi
          CGO_ENABLED=0 GOOS= GOARCH= GOWORK=off GOTOOLCHAIN=auto GOFLAGS=-mod=readonly \
            go build -C "$GITHUB_ACTION_PATH" -trimpath -buildvcs=false -ldflags=-w -o "$bin/" ./cmd/socket-patch
        fi
        echo "$bin" >> "$GITHUB_PATH"

    - shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        GATE: ${{ inputs.gate }}
        RECURSIVE: ${{ inputs.recursive }}
        EXCLUDE: ${{ inputs.exclude }}
      run: |
        fail() {
          local text=${1//'%'/%25}
          text=${text//$'\r'/%0D}
          echo "::error title=socket-patch::${text//$'\n'/%0A}"
          exit 1
        }
        for switch in "$GATE" "$RECURSIVE"; do
          [[ $switch == true || $switch == false ]] || fail "gate and recursive take true or false, not '$switch'"
        done
        [ "$GATE" = true ] || exit 0
        [ -n "$(ls -A)" ] || fail "there is nothing to check in $PWD; add actions/checkout before this step"

        arguments=(status)
        [ "$RECURSIVE" = false ] || arguments+=(--recursive)
        while read -r glob; do
          [ -z "$glob" ] || arguments+=("--exclude=$glob")
        done <<< "${EXCLUDE//$'\r'/}"

        code=0
        report=$(socket-patch "${arguments[@]}" 2>&1) || code=$?
        # The report quotes the project's files, which must not pass for commands to the runner.
        resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        printf '::stop-commands::%s\n%s\n::%s::\n' "$resume" "$report" "$resume"
        [ "$code" = 0 ] || fail "$report"
