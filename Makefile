# The name of the CloudFormation stack that `make deploy` creates or updates.
STACK ?= perdura
# What `make dist` builds for.
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
# How many seeds `make soak` simulates, or a range such as 501-1000.
SEEDS ?= 100000

# help, build, dev, localstack, localstack-down, sam-local and deploy, which `perdura init` passes on.
include infra/stack.mk

# CloudFormation can refuse a resource type that its region lacks, even under a false condition.
OBJECTS_TEMPLATE = .template-objects.yaml
ifneq ($(filter IngestIndex=objects,$(PARAMETERS)),)
deploy: $(OBJECTS_TEMPLATE)
deploy: TEMPLATE = $(OBJECTS_TEMPLATE)
endif

$(OBJECTS_TEMPLATE): template.yaml
	sed '/# s3vectors:begin/,/# s3vectors:end/d' template.yaml >$@

PYTHON_TOOLS = .rig/py/installed
SMTP_SERVER = .rig/smtp/installed
EMULATOR = .rig/bin/aws-lambda-rie
LINTER = .rig/bin/golangci-lint
CHECKERS = .rig/checkers/installed
MODELS = .rig/models/installed
CLIENT_TOOLS = .rig/clients/installed clients/typescript/node_modules/.package-lock.json
NODE_MODULES = web/node_modules/.package-lock.json

.PHONY: demo test test-quick lint lint-scripts web test-web bench bench-aws tools test-localstack new dist test-install soak vulncheck

demo: ## Ingest documents through a rate limit and a crash (DIR=folder for your own)
	go run ./examples/demo $(if $(DIR),"$(DIR)")

new: ## Write a project of your own that builds on this checkout (DIR=folder, MODULE=path)
	@test -n "$$DIR" || { echo 'name a new or empty folder: make new DIR=../my-project' >&2; exit 2; }
	@CGO_ENABLED=0 go run ./cmd/perdura init --checkout . --module "$$MODULE" -- "$$DIR"

dist: clients ## Build release archives and the clients' packages into dist/ (PLATFORMS="linux/amd64 darwin/arm64", VERSION=v1.2.3)
	infra/dist.sh $(PLATFORMS)

test: $(PYTHON_TOOLS) $(EMULATOR) $(SMTP_SERVER) ## Run every test, the AWS rig included, with the race detector
	PERDURA_REQUIRE_RIG=1 go test -race -vet=off -timeout 30m ./... # `make lint` runs vet.
	go test ./workflows/ingest/extract # Its PDF tests are left out of race builds.

test-quick: ## Run the tests on the embedded back end only, without the slow ones
	go test -short ./...

web: $(NODE_MODULES) ## Regenerate the web app's client, and rebuild its committed bundle (needs Node)
	cd web && npm run generate && npm run build

test-web: $(NODE_MODULES) $(PYTHON_TOOLS) $(EMULATOR) ## Check the web app, and drive it in Chromium, on the AWS rig too
	cd web && npm run lint && npm test && npm run check-built && npm run e2e
	PERDURA_TEST_WEB=1 go test -count=1 -timeout 30m ./test/web

.PHONY: clients test-clients bench-clients
clients: $(CLIENT_TOOLS) ## Generate and build the TypeScript and Python clients (needs Node)
	go run ./web/openapi | .rig/clients/bin/python clients/select_calls.py >clients/openapi.json
	cd clients/typescript && npm run --silent build
	.rig/clients/bin/python clients/python/generate.py

test-clients: clients ## Check the clients, and run one set of scenarios through them and the Go client
	cd clients/typescript && npm run --silent lint
	.rig/clients/bin/ruff check --no-cache clients
	.rig/clients/bin/ruff format --no-cache --check clients
	cd clients/python && ../../.rig/clients/bin/mypy src generate.py ../select_calls.py
	PERDURA_TEST_CLIENTS=1 go test -count=1 ./test/clients

bench-clients: clients ## Compare each client's time from start to result with the Go client's
	PERDURA_TEST_CLIENTS=1 go test -run '^$$' -bench . -benchtime 1x ./test/clients

.PHONY: test-models
test-models: $(MODELS) ## Run ingest, search and chat on real models behind llama.cpp (needs micromamba)
	PERDURA_TEST_MODELS=1 go test -count=1 -v -timeout 30m ./test/models

$(MODELS): test/models/setup/install.sh test/models/setup/convert.py
	test/models/setup/install.sh

.PHONY: test-api
test-api: .rig/conformance/installed ## Check the API with schemathesis and the official MCP client
	server=$$(mktemp) && trap 'rm -f "$$server"' EXIT && go build -o "$$server" ./test/conformance/server && \
		PERDURA_CONFORMANCE_SERVER="$$server" .rig/conformance/bin/python -B -m pytest -q -p no:cacheprovider \
		-p no:schemathesis -p no:hypothesispytest test/conformance

.rig/conformance/installed: infra/install-tools.sh
	infra/install-tools.sh conformance

test-install: ## Try the last commit's archive and `go install` outside the checkout
	go mod download
	PERDURA_TEST_INSTALL=1 go test -count=1 -v -timeout 30m -run TestInstall ./test/install

soak: ## Simulate the engine under faults, with many more seeds than `make test` (SEEDS)
	PERDURA_SEEDS=$(SEEDS) go test -count=1 -timeout 0 -run TestSeeds ./test/simulation

vulncheck: ## Look for known vulnerabilities in the code that Perdura calls
	go run golang.org/x/vuln/cmd/govulncheck@v1.10.0 ./...

# The linter's cache holds absolute paths, so checkouts that share one get each other's findings.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/.rig/lint-cache
lint: lint-scripts $(PYTHON_TOOLS) $(LINTER) ## Check the Go code, the template and the scripts
	$(LINTER) run --allow-parallel-runners ./...
	cd bench && ../$(LINTER) run --allow-parallel-runners ./...
	.rig/py/bin/python -c 'import sys; from cfnlint.runner import main; sys.exit(main())' template.yaml

lint-scripts: $(CHECKERS)
	.rig/checkers/bin/ruff check --no-cache infra internal test
	.rig/checkers/bin/ruff format --no-cache --check infra internal test
	.rig/checkers/bin/mypy infra/localstack test/models/setup
	.rig/bin/shellcheck .ci/run $(wildcard clients/*.sh infra/*.sh infra/*/*.sh test/*/*/*.sh web/scripts/*.sh)

bench: $(MODELS) ## Compare the embedded engine with DBOS (WITH=dbos-postgres,go-workflows,temporal for more)
	cd bench && go run . -with "$(WITH)"
	cd bench && go run ./backlog
	cd bench && go test -count=1 -v -timeout 60m ./retrieval

bench-aws: $(PYTHON_TOOLS) $(EMULATOR) ## Price runs on AWS, and measure hot keys and the worker's start (RUNS=size of each load)
	cd bench && PERDURA_REQUIRE_RIG=1 go test -count=1 -v ./aws $(if $(RUNS),-runs=$(RUNS))

tools: $(PYTHON_TOOLS) $(EMULATOR) $(SMTP_SERVER) $(LINTER) $(CHECKERS) ## Install the test and lint tools into .rig/

test-localstack: $(MODELS) $(NODE_MODULES) ## Test `make localstack` end to end, with a real model and in Chromium
	infra/localstack/localstack.sh test

$(PYTHON_TOOLS): infra/install-tools.sh
	infra/install-tools.sh python

$(SMTP_SERVER): infra/install-tools.sh
	infra/install-tools.sh smtp

.rig/clients/installed: clients/python/requirements.txt
	infra/install-tools.sh clients

clients/typescript/node_modules/.package-lock.json: clients/typescript/package-lock.json
	cd clients/typescript && npm ci --ignore-scripts

$(EMULATOR): infra/install-tools.sh
	infra/install-tools.sh emulator

$(LINTER): infra/install-tools.sh
	infra/install-tools.sh linter

$(CHECKERS): infra/install-tools.sh
	infra/install-tools.sh checkers

$(NODE_MODULES): web/package-lock.json
	cd web && npm ci
