version: "2"
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, gocritic, misspell, nilerr, nolintlint, revive, unconvert, unparam, usestdlibvars]
  exclusions:
    presets: [std-error-handling, common-false-positives]
    rules:
      - path: _test\.go
        linters: [errcheck, unparam, bodyclose]
  settings:
    depguard:
      rules:
        api:
          files: ["**/api/*.go"]
          deny:
            - {pkg: github.com/drover-dev/drover/internal, desc: api is public and stands alone}
        core:
          files: ["**/internal/hub/core/*.go", "**/internal/link/*.go", "!$test"]
          list-mode: strict
          allow: [bytes, cmp, crypto/sha256, encoding/base32, encoding/hex, encoding/json, errors, fmt, hash/fnv, iter, maps,
                  reflect, slices, strconv, strings, time, unicode,
                  github.com/drover-dev/drover/api$, github.com/drover-dev/drover/internal/link$]
        hub:
          files: ["**/internal/hub/**", "!$test"]
          deny:
            - {pkg: github.com/drover-dev/drover/internal/runner, desc: the link is the only way to the runner}
            - {pkg: github.com/drover-dev/drover/internal/agent, desc: the hub starts no agent}
            - {pkg: github.com/drover-dev/drover/internal/git, desc: the hub runs no git}
            - {pkg: github.com/nats-io, desc: only the bus knows NATS}
        runner:
          files: ["**/internal/runner/**", "**/internal/agent/**", "**/internal/git/**", "**/internal/process/**", "!$test"]
          deny:
            - {pkg: github.com/drover-dev/drover/internal/hub, desc: the link is the only way to the hub}
            - {pkg: database/sql, desc: only the hub remembers}
            - {pkg: github.com/nats-io, desc: only the bus knows NATS}
        cli:
          files: ["**/internal/cli/**", "!$test"]
          deny:
            - {pkg: github.com/drover-dev/drover/internal/hub, desc: the API is the CLI's only way to the hub}
            - {pkg: github.com/drover-dev/drover/internal/runner, desc: the API is the CLI's only way to the runner}
formatters:
  enable: [gofmt]
