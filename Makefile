# docs/lab.md describes these targets.

MOORING_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/mooring
CARGO_TARGET_DIR ?= $(MOORING_CACHE)/target
export MOORING_CACHE CARGO_TARGET_DIR

LAB := "$(CARGO_TARGET_DIR)/debug/lab"
GO_MODULES := tests/fakes/apiproxy tests/data/naming tests/fakes/vcenter
SUITES := $(filter-out nodes package,$(basename $(notdir $(wildcard tests/scenarios/tests/*))))
PROGRAMS := cluster-api-reconciler vcenter-gateway mooring

.PHONY: reference bench package test-package test-nodes clients fuzz simulate soak demo lab lab-down check audit test test-full lint go-tests scenarios build rust go-cache prerequisites

demo: build
	@$(LAB) demo

lab: build
	@$(LAB) up

lab-down:
	@if [ -x $(LAB) ]; then $(LAB) down; else echo "The lab is not running."; fi

# `build` comes first, so that Cluster API compiles beside Rust.
test: build check lint go-tests scenarios

# All that needs neither Go nor a running lab. Of the tools, it fetches only cargo-deny.
check: rust
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets --features mooring-fuzz/entry -- -D warnings
	"$$($(LAB) tools cargo-deny)" --locked check licenses bans sources
	cargo test --locked --workspace

reference: rust
	UPDATE_EXPECT=1 cargo test --locked --workspace the_reference_of

audit: rust
	"$$($(LAB) tools cargo-deny)" --locked check advisories

# One build then serves the programs and the tests, whose features differ.
check test lint go-tests scenarios test-nodes test-package: export BUILD_FLAGS = --all-targets

# Scenarios that take a sample take everything when this is set.
test-full: export MOORING_FULL = 1
test-full: test test-package

# docs/install.md describes dist/. PROFILE=dev takes the programs of the lab's own build.
PROFILE ?= release
ifeq ($(PROFILE),dev)
package: rust
	packaging/package "$$($(LAB) tools helm)" "$(CARGO_TARGET_DIR)/debug"
else
package:
	cargo build --locked --profile $(PROFILE) $(PROGRAMS:%=--package %)
	@command -v helm >/dev/null || $(MAKE) --no-print-directory rust
	packaging/package "$$(command -v helm || $(LAB) tools helm)" "$(CARGO_TARGET_DIR)/$(PROFILE)"
endif

# `cargo install` takes the last commit, and builds apart: each program has its own features there.
test-package: export MOORING_INSTALLED = $(CARGO_TARGET_DIR)/installed
test-package: build package
	packaging/image-files dist/image/simulator "$$($(LAB) tools vcenter)"
	cargo install --locked --debug --force --git "file://$(CURDIR)" --rev "$$(git rev-parse HEAD)" \
		--root "$$MOORING_INSTALLED" --target-dir "$$MOORING_INSTALLED/target" $(PROGRAMS)
	cargo test --locked --workspace --test package -- --ignored $(ONLY)

# Each scenario has the machine, and a network, to itself. It needs root.
NODES := cargo test --quiet --frozen --workspace --test nodes -- --ignored
test-nodes: build
	image=$$(tests/nodes/image "$(MOORING_CACHE)") && for name in $$($(NODES) --list $(ONLY) | sed 's/: test$$//'); do \
		tests/nodes/isolate "$$image" $(NODES) --exact "$$name" || exit; done

# SOAK="--duration 10m --faults 30" passes options; see `lab soak --help`.
soak: build
	@$(LAB) soak $(SOAK)

# docs/performance.md describes this one, with BENCH="--only burst" and PEER=DIRECTORY.
# Under the lab's usual limit, an API server with 10,000 machines does little but collect garbage.
bench: export GOMEMLIMIT ?= $(if $(findstring scale,$(BENCH))$(findstring clusters,$(BENCH))$(findstring busy,$(BENCH)),8GiB,2GiB)
bench: prerequisites go-cache
	cargo build --locked --release --bin bench --bin mooring --bin vcenter-gateway --bin cluster-api-reconciler
	@"$(CARGO_TARGET_DIR)/release/bench" $(if $(PEER),--peer "$(PEER)") $(BENCH)

# docs/simulation.md describes this one.
simulate: export MOORING_SEEDS ?= 1000000
simulate:
	cargo test --locked --release --package mooring-simulation -- --nocapture every_seed

# Each target of tests/fuzz runs this long, under libFuzzer. It needs a C++ compiler.
FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= $(notdir $(wildcard tests/fuzz/cases/*))
fuzz:
	RUSTC_WORKSPACE_WRAPPER="$(CURDIR)/tests/fuzz/instrument" \
		cargo build --locked --workspace --bin fuzz --features mooring-fuzz/libfuzzer
	for target in $(FUZZ_TARGETS); do mkdir -p "$(MOORING_CACHE)/corpus/$$target" && FUZZ_TARGET=$$target \
		"$(CARGO_TARGET_DIR)/debug/fuzz" -max_total_time=$(FUZZ_SECONDS) -timeout=10 \
		-artifact_prefix=tests/fuzz/cases/$$target/ "$(MOORING_CACHE)/corpus/$$target" tests/fuzz/cases/$$target || exit; done

clients: build
	clients/build "$$($(LAB) tools buf)" "$(MOORING_CACHE)/tools" "$(CARGO_TARGET_DIR)/debug"

lint: build clients
	@unformatted=$$(gofmt -l $(GO_MODULES)) && [ -z "$$unformatted" ] || { echo "Run gofmt on: $$unformatted"; exit 1; }
	for module in $(GO_MODULES); do go -C $$module vet ./... || exit; done
	"$$($(LAB) tools buf)" lint proto
	"$$($(LAB) tools buf)" breaking proto --against proto/released.binpb
	"$$($(LAB) tools shellcheck)" .ci/run clients/build packaging/image-files packaging/package templates/generate \
		tests/bench/peer/start tests/fetch-capv tests/fuzz/instrument tests/scenarios/tests/clusters/manual/prelude.sh $$(grep -rl '^#!/bin/sh' tests/nodes)
	"$$($(LAB) tools helm)" lint --strict --quiet charts/mooring --values tests/lab/values.yaml
	"$$($(LAB) tools actionlint)" -shellcheck "$$($(LAB) tools shellcheck)" .github/workflows/*.yaml
	templates/generate --check

go-tests: build
	for module in $(GO_MODULES); do go -C $$module test ./... || exit; done

# ONLY=WORD runs the scenarios with that word in their name.
scenarios: build clients
	cargo test --locked --workspace --no-fail-fast $(SUITES:%=--test %) -- --ignored $(ONLY)

build: prerequisites
	@$(MAKE) --no-print-directory -j2 rust go-cache
	@$(LAB) tools >/dev/null

# Cargo goes by file times, and would take another checkout's newer build for this one's.
rust:
	@mkdir -p "$(CARGO_TARGET_DIR)"
	@last=$$(cat "$(CARGO_TARGET_DIR)/checkout" 2>/dev/null) && [ "$$last" != "$(CURDIR)" ] && cargo clean --workspace; \
		echo "$(CURDIR)" >"$(CARGO_TARGET_DIR)/checkout"
	cargo build --locked --workspace $(BUILD_FLAGS)

# Compiling Cluster API takes minutes, so it starts beside Rust. `lab tools` then only links.
go-cache:
	@ls "$(MOORING_CACHE)"/tools/capi-core-*/capi-core >/dev/null 2>&1 || { \
		echo "Compiling Cluster API, once"; go -C tests/lab/cluster-api build tool; }

prerequisites:
	@command -v cargo >/dev/null || { echo "cargo is missing: see https://rustup.rs"; exit 1; }
	@command -v go >/dev/null || { echo "go is missing: see https://go.dev/doc/install"; exit 1; }
