GO     ?= go
PYTHON ?= python3
BUF    ?= $(GO) run github.com/bufbuild/buf/cmd/buf@v1.75.0

LINT_VERSION  := v2.15.0
CACHED_LINT   := $(CURDIR)/.cache/golangci-lint-$(LINT_VERSION)/golangci-lint
GOLANGCI_LINT ?= $(CACHED_LINT)

GO_BUILD := CGO_ENABLED=0 $(GO) build -trimpath

# The test cache cannot see that the node's binary has changed, hence -count=1.
PROCESS_TEST := $(GO) test -tags process -count=1

FAULTS := CGO_ENABLED=0 $(GO) run -trimpath ./test/faults

# Properties take the same cases each time. RAPID_SEED=0 draws new ones.
export RAPID_SEED ?= 1

.DEFAULT_GOAL := help
.PHONY: help run build node dist test simulate test-race test-crash test-cluster test-security test-archive test-geo test-backup fuzz test-python test-console test-demo test-release test-fsync faults soak demo conformance lint generate record fixtures bench clean

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-13s %s\n", $$1, $$2 }' Makefile

run: node ## Build and start one node on its defaults
	bin/geminga-node $(ARGS)

build: node ## Build bin/geminga-node and bin/geminga
	$(GO_BUILD) -o bin/geminga ./cmd/geminga

node:
	$(GO_BUILD) -o bin/geminga-node ./cmd/node

# Only the command line sets these, since environments often have a VERSION of their own.
VERSION   :=
PLATFORMS :=
dist: ## Build the release archives in dist; PLATFORMS=linux/amd64 picks some, VERSION names them
	CGO_ENABLED=0 $(GO) run -trimpath ./internal/dist -version '$(VERSION)' $(PLATFORMS)

test: ## Run the quick tests, which need only Go
	$(GO) test ./...

# The Go client has races of its own when it reconnects, which test/e2e makes it do.
# The simulation runs one goroutine at a time, and so has none.
test-race: ## Run the quick tests under the race detector
	CGO_ENABLED=1 $(GO) test -race $$($(GO) list ./... | grep -v -e /test/e2e -e /test/simulation)

SEEDS ?= 1-1000
STORY ?= false
simulate: ## Simulate a cluster under faults, for SEEDS such as 17 or 1-1000; STORY=true prints all that happens
	cd test/simulation && $(GO) test -v -timeout 0 -run Promises -seeds $(SEEDS) -story=$(STORY)

test-crash: ## Kill real nodes and check that nothing confirmed is lost
	$(PROCESS_TEST) ./test/nodeproc/... ./test/crash/... ./test/importing/...

# These tests mostly wait for elections, so more of them run at once than there are cores.
test-cluster: ## Put clusters of real nodes through failures and changes, under load
	$(PROCESS_TEST) -parallel 6 -timeout 30m ./test/cluster/...

test-security: ## Test a secure cluster, memory under hostile load and a full disk
	$(PROCESS_TEST) -timeout 20m ./test/security/...

test-archive: ## Test the archive on five nodes and in S3; WEED names a SeaweedFS that is not on the PATH
	$(PROCESS_TEST) -parallel 4 ./test/archive/...

test-geo: ## Replicate between sites whose links are cut and whose nodes are killed
	$(PROCESS_TEST) ./test/geo/...

test-backup: ## Back clusters up under load, and restore them; open the clusters that releases have stored
	$(PROCESS_TEST) ./test/backup/...
	$(PROCESS_TEST) ./test/stored -run Cluster

FUZZTIME ?= 10m
fuzz: ## Run each fuzz target for FUZZTIME; commit what it leaves in testdata/fuzz
	@grep -rHo --include='*_test.go' '^func Fuzz[A-Za-z0-9_]*' . | sed 's,/[^/]*:func , ,' | while read -r package target; do \
		$(GO) test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 100x "$$package" </dev/null || exit; \
	done

test-python: ## Test with the official Python client; PYTHON names an interpreter that has it
	PYTHON='$(PYTHON)' $(PROCESS_TEST) -v ./test/python/...

test-console: ## Test the web console in Chromium; CHROMIUM names one that is not on the PATH
	$(PROCESS_TEST) ./test/console/...

test-demo: ## Run a short demo, and check its totals
	$(PROCESS_TEST) ./test/demo/...

test-release: ## Use this machine's archive, go install and the Go API from outside the checkout
	$(PROCESS_TEST) -timeout 20m ./test/release/...

test-fsync: ## Trace a node and a cluster, and check that each confirmation follows an fsync
	$(FAULTS) -fsync -nodes 1
	$(FAULTS) -fsync

faults: ## Strike a cluster with each kind of fault, and check the clients' history; ARGS=-h lists the flags
	$(FAULTS) $(ARGS)

soak: ## Keep a cluster at work for 30 minutes, and check that memory, goroutines and disk stay flat
	$(FAULTS) -soak 30m $(ARGS)

demo: ## Run the order pipeline on three nodes, kill one, and count; ARGS=-stay keeps them running
	CGO_ENABLED=0 $(GO) run -trimpath ./test/demo $(ARGS)

conformance: ## Run the Go client's own integration tests; ARGS=-h lists the flags
	$(GO) run ./test/conformance $(value ARGS)

# A linter named by GOLANGCI_LINT is used as it is; only the default is installed.
lint: $(filter $(CACHED_LINT),$(GOLANGCI_LINT)) ## Run go vet and golangci-lint on both modules
	$(GO) vet ./...
	$(GO) vet -tags process ./...
	$(GOLANGCI_LINT) run ./...
	cd bench && $(GO) vet ./... && $(GOLANGCI_LINT) run ./...

$(CACHED_LINT):
	GOBIN='$(@D)' $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

generate: ## Regenerate the protobuf code
	$(BUF) generate

record: ## Add what is newly offered to the record that every later release must keep
	$(GO) test ./test/offered ./internal/config ./internal/admin ./cmd/geminga -run '^TestOffered' -record

# A node stores its host's name and its directory's path, so the generator gets its own.
fixtures: ## Write the stored data of a new format, once; needs Linux with user namespaces
	unshare --map-root-user --uts --mount sh -c 'hostname fixture && mount -t tmpfs tmpfs /mnt && \
		TMPDIR=/mnt $(PROCESS_TEST) -timeout 30m ./test/stored -run "^TestGenerate$$" -generate'

bench: node ## Compare Geminga with JetStream, RabbitMQ and the disk; ARGS=-h lists the flags
	cd bench && $(GO_BUILD) -o ../bin/nats-server github.com/nats-io/nats-server/v2
	cd bench && $(GO_BUILD) -o ../bin/bench .
	bin/bench $(ARGS)

clean: ## Remove binaries and installed tools, but not a node's data
	rm -rf bin dist .cache
