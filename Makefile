# The benchmark and the linter are modules of their own, to keep their dependencies out of Hooklog's.
BENCH  := test/bench
LINTER := bin/golangci-lint
NODE_TOOLS := sdk/node/node_modules/.package-lock.json
REDOCLY := REDOCLY_TELEMETRY=off REDOCLY_SUPPRESS_UPDATE_NOTICE=true npm exec --yes --ignore-scripts -- @redocly/cli@2.77.0

.PHONY: build run demo test test-matrix chaos lint bench openapi dist

# Build bin/hooklog.
build:
	go build -o bin/hooklog ./cmd/hooklog

# Serve on a private Postgres, with no set-up.
run: build
	bin/hooklog serve --dev $(ARGS)

# Serve a throwaway instance with receivers and steady traffic, so that every page has something to show.
demo: build
	go build -o bin/demo ./test/demo
	bin/demo bin/hooklog

# Run every test on a real Postgres. ARGS go to go test: make test ARGS='-run Retry -v'
# Go's cache of results cannot see a change in Postgres or in a binary that a test builds, hence -count=1.
test:
	go test -race -trimpath -count=1 -timeout 45m ./... $(ARGS)
	go -C $(BENCH) test -race -trimpath -count=1 ./... $(ARGS)
	npm --prefix sdk/node test
	cd sdk/python && python3 -B -m unittest

# Run the end-to-end tests on other Postgres versions, then through PgBouncer with and without a direct URL:
# make test-matrix POSTGRES_BINS='/usr/lib/postgresql/14/bin /usr/lib/postgresql/18/bin'
POOLERS ?= only with-direct
test-matrix:
	@failed=; for setting in $(POSTGRES_BINS:%=HOOKLOG_TEST_POSTGRES_BIN=%) $(POOLERS:%=HOOKLOG_TEST_POOLER=%); do \
		echo "$$setting"; \
		env "$$setting" go test -trimpath -count=1 -timeout 45m ./test/e2e $(ARGS) || failed="$$failed $$setting"; \
	done; test -z "$$failed" || { echo "failed with:$$failed" >&2; exit 1; }

# Make 1,000,000 deliveries under 100 faults, and check that none is lost. For less: make chaos ARGS='-deliveries 100000 -faults 10'
chaos:
	go test -trimpath -count=1 -timeout 30m -v ./test/chaos -run TestNothingIsLostUnderFaults -deliveries 1000000 -faults 100 $(ARGS)

# Check formatting, common mistakes and the direction of imports.
lint: $(LINTER) $(NODE_TOOLS)
	@unformatted=$$("$$(go env GOROOT)/bin/gofmt" -l .) && test -z "$$unformatted" || \
		{ printf 'run gofmt -w on:\n%s\n' "$$unformatted" >&2; exit 1; }
	go vet ./...
	go -C $(BENCH) vet ./...
	$(LINTER) run
	cd $(BENCH) && "$(CURDIR)/$(LINTER)" run
	$(REDOCLY) lint --config .ci/redocly.yaml docs/openapi.json
	npm --prefix sdk/node run lint
	cd sdk/python && flake8 --max-line-length 120 hooklog tests && mypy

# Write docs/openapi.json from the routes' definitions. Never edit that file, not even to settle a merge.
openapi:
	go test ./cmd/internal/api -count=1 -run TestTheCommittedDocumentIsCurrent -update

# Measure Hooklog against its references. For the options: make bench ARGS=-h
bench:
	go -C $(BENCH) run . $(ARGS)

# Pack a static binary for each platform into dist/. For one: make dist VERSION=v1.0.0 PLATFORMS=linux_amd64
VERSION   ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
PLATFORMS ?= linux_amd64 linux_arm64 darwin_amd64 darwin_arm64
dist:
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		name=hooklog_$(VERSION)_$$platform; \
		CGO_ENABLED=0 GOOS=$${platform%_*} GOARCH=$${platform#*_} \
			go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)' -o dist/$$name/hooklog ./cmd/hooklog; \
		cp -R LICENSE $(wildcard *.md) docs dist/$$name; \
		tar -C dist --owner=0 --group=0 -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done
	cd dist && $$(command -v sha256sum || echo shasum -a 256) *.tar.gz > SHA256SUMS

$(LINTER): .ci/lint/go.mod .ci/lint/go.sum
	go -C .ci/lint build -o "$(CURDIR)/$@" github.com/golangci/golangci-lint/v2/cmd/golangci-lint

$(NODE_TOOLS): sdk/node/package-lock.json
	npm --prefix sdk/node ci --ignore-scripts --no-audit
