# `make test` needs Go, git, npm and a C compiler (for the race detector), and installs the rest.

SQLC := bin/sqlc-v1.31.1
LINT := bin/golangci-lint-v2.15.0
AGENTS := tools/agents/node_modules/.package-lock.json

.PHONY: build test lint generate generated tools

build:
	CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o drover ./cmd/drover

test: tools lint generated
	go test -race -timeout 12m ./...

tools: $(AGENTS)

lint: $(LINT)
	$(LINT) run
	go mod tidy -diff

generate: $(SQLC)
	$(SQLC) generate -f internal/hub/store/sqlc.yaml

generated: $(SQLC)
	$(SQLC) diff -f internal/hub/store/sqlc.yaml

%/node_modules/.package-lock.json: %/package-lock.json
	cd $* && npm ci --no-audit --no-fund

$(SQLC):
	CGO_ENABLED=0 GOBIN=$(CURDIR)/bin go install -ldflags='-s -w' github.com/sqlc-dev/sqlc/cmd/sqlc@$(subst bin/sqlc-,,$@)
	mv bin/sqlc $@

$(LINT):
	GOBIN=$(CURDIR)/bin go install -ldflags='-s -w' github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(subst bin/golangci-lint-,,$@)
	mv bin/golangci-lint $@
