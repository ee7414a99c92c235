# The tests that need no package manager, on the systems that .ci/run cannot reach.
name: platforms

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - name: The engine, and the Windows build as a process
        run: go test ./txn ./wal ./fsops ./fuzz ./examples/renamepkg ./internal/testing/windows
      - name: Everything else that runs no package manager
        if: ${{ !cancelled() }}
        run: go test -short ./...
