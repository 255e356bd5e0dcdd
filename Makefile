# `make test` needs Go, git, npm and a C compiler (for the race detector), and installs the rest.

SQLC := bin/sqlc-v1.31.1
LINT := bin/golangci-lint-v2.15.0
NODE := $(addsuffix /node_modules/.package-lock.json,tools/agents web)

.PHONY: build web test test-go test-web lint generate generated tools bin/e2e/drover

build:
	CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o drover ./cmd/drover

# web/dist is committed, so that `go install` is enough.
web: web/node_modules/.package-lock.json
	cd web && npm run build

test: tools lint generated test-go test-web

test-go: tools
	go test -race -timeout 14m ./...

test-web: tools bin/e2e/drover
	cd web && npm test

tools: $(NODE)
	tools/install-test-tools

lint: $(LINT) $(NODE)
	$(LINT) run
	go mod tidy -diff
	cd web && npm run lint

generate: $(SQLC) $(NODE)
	$(SQLC) generate -f internal/hub/store/sqlc.yaml
	$(MAKE) bin/e2e/drover
	cd web && npm run generate

generated: $(SQLC) $(NODE) bin/e2e/drover
	$(SQLC) diff -f internal/hub/store/sqlc.yaml
	cd web && npm run types && DROVER_WEB_DIR=$(CURDIR)/bin/web npm run build
	diff -r bin/web web/dist >/dev/null || { echo 'web/dist is stale; run make web' >&2; exit 1; }

# The app's types come from this binary, and its tests run it.
bin/e2e/drover:
	go build -buildvcs=false -ldflags=-w -o $@ ./cmd/drover

%/node_modules/.package-lock.json: %/package-lock.json
	cd $* && npm ci --no-audit --no-fund

$(SQLC):
	CGO_ENABLED=0 GOBIN=$(CURDIR)/bin go install -ldflags='-s -w' github.com/sqlc-dev/sqlc/cmd/sqlc@$(subst bin/sqlc-,,$@)
	mv bin/sqlc $@

$(LINT):
	GOBIN=$(CURDIR)/bin go install -ldflags='-s -w' github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(subst bin/golangci-lint-,,$@)
	mv bin/golangci-lint $@
