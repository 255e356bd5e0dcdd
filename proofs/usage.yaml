# A meter is [used, window, input, cached, output]. A bill is [status, input, cached, output].
claim: OpenCode's last call moves the context meter, and the bill stays the sum
setup: go build -ldflags='-s -w' -o "$SCRATCH/drover" ./cmd/drover
services:
  model: {stub: usage-model.yaml}
  hub: {run: 'exec "$PLAN_DIR/serve.sh" opencode', ready: {http: /healthz, timeout: 2m}}
rows:
  - id: U1
    title: One call
    level: runtime
    attempts: 1
    timeout: 5m
    run: node "$PLAN_DIR/usage.mjs" 'ONE CALL'
    given: .status == "completed"
    after: .shown.meter == [12032, 128000, 12000, 1000, 32] and .shown.bill == ["complete", 12000, 1000, 32]
    same: [.shown.bill]
    agree: [.shown, .logged]
  - id: U2
    title: The meter is the last of two calls, and the bill their sum
    level: runtime
    attempts: 1
    timeout: 5m
    run: node "$PLAN_DIR/usage.mjs" 'TWO CALLS'
    given: .status == "completed"
    after: .shown.meter == [12032, 128000, 12000, 1000, 32] and .shown.bill == ["complete", 21500, 1500, 72]
    same: [.shown.bill]
    agree: [.shown, .logged]
  - id: U3
    title: No call finishes
    level: runtime
    expect: kept
    attempts: 1
    timeout: 5m
    run: node "$PLAN_DIR/usage.mjs" 'NO CALL'
    given: .status == "failed"
    after: .shown.meter == "absent" and .shown.bill == ["unavailable", 0, 0, 0]
    same: [.shown.bill]
    agree: [.shown, .logged]
  - id: U4
    title: A call with no usage
    level: runtime
    attempts: 1
    timeout: 5m
    run: node "$PLAN_DIR/usage.mjs" 'NO USAGE'
    given: .status == "completed"
    after: .shown.meter == [0, 128000, 0, 0, 0] and .shown.bill == ["unavailable", 0, 0, 0]
    same: [.shown.bill]
    agree: [.shown, .logged]
  - id: U5
    title: Another provider's window
    level: runtime
    attempts: 1
    timeout: 5m
    run: node "$PLAN_DIR/usage.mjs" 'ONE CALL' acme/stub-a
    given: .status == "completed"
    after: .shown.meter == [12032, 64000, 12000, 1000, 32] and .shown.bill == ["complete", 12000, 1000, 32]
    same: [.shown.bill]
    agree: [.shown, .logged]
