VERSION   ?= $(or $(patsubst v%,%,$(shell git describe --tags --match 'v*' --dirty 2>/dev/null)),$(CHART_VERSION))
IMAGE     ?= nodevet:$(VERSION)
PREFIX    ?= /usr/local
LAB_TOOLS ?= /opt/lab
# For example TESTFLAGS=-race, or SUITES=./deploy/e2e/agent.
TESTFLAGS ?=
# The longest suite starts first.
SUITES    ?= ./deploy/e2e/fleet ./deploy/e2e/...
# Where the release files will be published, for the krew manifest.
DIST_URL  ?= https://example.com/nodevet/$(VERSION)

CHART_VERSION := $(shell sed -n 's/^appVersion: //p' deploy/chart/Chart.yaml)

export LAB_TOOLS
# Tests, images and archives then share one set of compiled packages.
export GOFLAGS += -trimpath
export PATH := $(PATH):$(LAB_TOOLS)/dev/bin:$(LAB_TOOLS)/release/bin
export CGO_ENABLED := $(if $(filter -race,$(TESTFLAGS)),1,0)

.PHONY: build run test test-windows lint tools e2e e2e-long e2e-runtimes e2e-vm bench bench-kernel soak image install dist release generate manifest clean

# grpcnotrace drops gRPC's debug pages. Their templates stop the linker from removing unused methods: 5 MiB on each node.
build:
	go build -tags grpcnotrace -ldflags '-s -w -X main.version=$(VERSION)' -o bin/ ./cmd/nodevet ./cmd/nodevet-agent

run: build
	bin/nodevet agent $(ARGS)

test:
	go test $(TESTFLAGS) ./...

# The tests with Windows in their names, under Wine. The others read Linux fixtures.
test-windows:
	deploy/e2e/wine/wine.sh test -run Windows $(TESTFLAGS) ./probes/host ./probes/checks/windows ./probes/checks/pressure ./probes/describe ./probes/docker ./probes/usage ./probes/logs/eventlog ./agent/service

# The linter's cache holds absolute paths, so one shared with a checkout that has gone would ignore every nolint.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache
lint:
	actionlint
	golangci-lint run --build-tags e2e,vm,bench,runtimes,long ./...
	GOOS=windows golangci-lint run --build-tags e2e ./...

# Installs what lint, e2e, dist, release and manifest need. Debian, as root.
tools:
	deploy/e2e/lab/lab.sh install
	deploy/e2e/lab/lab.sh install-dev

# The suites mostly wait for Kubernetes, so three share two cores well.
e2e:
	go test -tags e2e -count 1 -p 3 -timeout 25m $(TESTFLAGS) $(SUITES)

# The same with the proofs that take too long for CI.
e2e-long:
	deploy/e2e/lab/lab.sh install-kubelets
	deploy/e2e/lab/lab.sh install-registry
	deploy/e2e/lab/lab.sh install-runtimes
	go test -tags e2e,long -count 1 -p 2 -timeout 90m $(TESTFLAGS) $(SUITES)

# Newer runtimes, with kube-proxy. Debian's unstable suite changes from day to day, so CI leaves this out.
e2e-runtimes:
	deploy/e2e/lab/lab.sh install-runtimes
	go test -tags e2e,runtimes -run Runtimes -count 1 -timeout 25m $(TESTFLAGS) ./deploy/e2e/agent

e2e-vm:
	deploy/e2e/lab/lab.sh install-vm-faults
	go test -tags e2e,vm -run VM -count 1 -p 1 -timeout 60m $(TESTFLAGS) $(SUITES)

# docs/performance.md lists the parts, and what the directory NPD holds.
bench: PARTS ?= race idle
soak: PARTS = soak
bench soak:
	PARTS='$(PARTS)' NPD='$(abspath $(NPD))' go test -tags e2e,bench -count 1 -timeout 60m -v ./deploy/e2e/bench

bench-kernel:
	deploy/e2e/lab/lab.sh install-vm-faults
	NPD='$(abspath $(NPD))' go test -tags e2e,vm,bench -count 1 -timeout 30m -v -run KernelRace ./deploy/e2e/kernel

image:
	docker build --build-arg VERSION=$(VERSION) $(if $(BUILDER),--build-arg BUILDER=$(BUILDER)) --tag $(IMAGE) .

install: build
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install -m 755 bin/nodevet bin/nodevet-agent '$(DESTDIR)$(PREFIX)/bin'
	ln -sf nodevet '$(DESTDIR)$(PREFIX)/bin/kubectl-nodevet'
	ln -sf nodevet '$(DESTDIR)$(PREFIX)/bin/kubectl_complete-nodevet'

dist: DISTFLAGS ?= --skip sbom
dist: build
	mkdir -p bin/completions
	for shell in bash zsh fish; do bin/nodevet completion $$shell >bin/completions/nodevet.$$shell || exit; done
	bin/nodevet completion powershell >bin/completions/nodevet.ps1
	VERSION=$(VERSION) DIST_URL='$(DIST_URL)' goreleaser release --snapshot --clean --timeout 1h $(DISTFLAGS)

# The same with SBOMs. It then pushes the images and the chart.
release:
	$(if $(REPOSITORY),,$(error Say where to push, as in: make release REPOSITORY=registry.example.com/nodevet))
	$(MAKE) dist DISTFLAGS=
	VERSION=$(VERSION) REPOSITORY='$(REPOSITORY)' deploy/package/images.sh
	VERSION=$(VERSION) REPOSITORY='$(REPOSITORY)' deploy/package/chart.sh

# Rewrites the files that follow the code. A test fails when one is out of date.
generate:
	go test ./deploy -run Schema -rewrite-schema
	go test ./agent/conditions -rewrite-conditions
	go test ./cmd/nodevet -run Reference -rewrite-reference
	go test ./agent/taints -run Reference -rewrite-reference
	go test ./probes/checks/kernel -run Reference -rewrite-reference
	$(MAKE) manifest

manifest:
	deploy/render.sh >deploy/nodevet.yaml

clean:
	rm -rf bin dist
