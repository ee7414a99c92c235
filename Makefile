LINT_VERSION       := v2.12.2
ACTIONLINT_VERSION := v1.7.12
LINT       := bin/golangci-lint-$(LINT_VERSION)/bin/golangci-lint
ACTIONLINT := bin/actionlint-$(ACTIONLINT_VERSION)/actionlint

# One set of build settings, so that tests, tools and packages share a build cache.
export CGO_ENABLED := 0
export GOFLAGS := -trimpath -buildvcs=false -ldflags=-w

# The linter caches findings with their paths, which are wrong for another clone.
export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache

.PHONY: build demo quick test matrix support rules lint typecheck unit race wine soak mutants cover bench dist docs clean

build:
	go build -o bin/ ./cmd/socket-patch

demo: build
	go run ./examples/demo

# Everything that runs no package manager, with a fifth of each property's cases.
quick: rules
	GOGC=400 go test -vet=off -short ./...

test: lint typecheck unit race

# The tests that run package managers, with every version of each.
matrix:
	TEST_MATRIX=1 go test -vet=off -timeout 0 -parallel 4 ./internal/testing/... ./internal/tools/dist ./internal/drivers/...

# Writes the table of docs/support.md from the tests that prove it, or from those named in TESTS.
support:
	go run ./internal/tools/support $(TESTS)

rules:
	go run ./internal/tools/rules

lint: rules $(LINT) $(ACTIONLINT)
	@unformatted=$$(gofmt -l $$(go list -f '{{.Dir}}' ./...)); test -z "$$unformatted" || { echo "run gofmt on: $$unformatted"; exit 1; }
	go vet ./...
	$(LINT) run
	$(ACTIONLINT) examples/ci/*.yml .github/workflows/*.yml

# Code that is never run need not be optimised, which halves the time.
typecheck:
	go build ./...
	GOOS=darwin GOARCH=arm64 go build -gcflags='all=-N -l -dwarf=false' ./...
	GOOS=windows GOARCH=amd64 go build -gcflags='all=-N -l -dwarf=false' ./...

unit:
	go run ./internal/tools/gotest -vet=off -timeout 20m -parallel 4 ./...

# Only tests that stay in one process have anything to show the race detector. It needs a C compiler.
race:
ifeq ($(filter true,$(CI))$(shell command -v $(firstword $(shell go env CC))),)
	@echo "Skipped (no C compiler is installed): the race detector"
else
	CGO_ENABLED=1 CGO_CFLAGS=-O0 go test -vet=off -race -short ./txn ./wal ./fsops ./fuzz ./internal/service/api ./internal/cli
endif

# The Windows build, under Wine. Without Wine it is skipped, except in CI.
wine:
	go run ./internal/tools/wine -short ./txn ./wal ./fuzz ./internal/testing/windows

JUDGED = $$(grep -rl histories.Run internal/drivers | xargs -n1 dirname | sort -u | sed 's|^|./|')
soak:
	go test -v -timeout 0 ./fuzz -soak 80
	go test -v -timeout 0 -run Contract $$(grep -rlw contract.Run internal/drivers | xargs -n1 dirname | sort -u | sed 's|^|./|') -soak 10
	go test -v -timeout 0 -run Histories $(JUDGED) -soak 22 -reduce
	go test -v -timeout 0 -run Limits ./txn -limits

mutants:
	go run ./internal/tools/mutants

cover:
	go test -coverpkg ./txn,./wal,./fsops -coverprofile cover.out ./txn ./wal ./fsops ./fuzz >/dev/null
	@awk -F'[ /]' 'NR > 1 { size[$$4 " " $$5] = $$6; hit[$$4 " " $$5] += $$7 } END { \
		for (b in size) { split(b, p, " "); all[p[1]] += size[b]; if (hit[b]) run[p[1]] += size[b] } \
		for (k in all) printf "%s: %.1f%% of statements\n", k, 100 * run[k] / all[k] }' cover.out

# One package at a time, so that no benchmark disturbs another. The slow ones
# run once.
SLOW := Commit/100000|Growth
bench:
	go test -p 1 -run '^$$' -bench . -skip '$(SLOW)' -benchtime 3x -timeout 0 ./...
	go test -p 1 -run '^$$' -bench '$(SLOW)' -benchtime 1x -timeout 0 ./txn ./internal/testing/bench

dist:
	go run ./internal/tools/dist
	go run ./internal/tools/gendocs -man dist/man -completions dist/completions

docs:
	go run ./internal/tools/gendocs

clean:
	rm -rf bin dist

$(LINT):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

$(ACTIONLINT):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/rhysd/actionlint/cmd/actionlint@$(ACTIONLINT_VERSION)
