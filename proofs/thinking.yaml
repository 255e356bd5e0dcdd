claim: Thinking off reaches Claude Code on a custom model
setup: go build -ldflags='-s -w' -o "$SCRATCH/drover" ./cmd/drover
services:
  model: {stub: thinking-model.yaml}
  hub: {run: 'exec "$PLAN_DIR/serve.sh" claude', ready: {http: /healthz, timeout: 2m}}
rows:
  - id: R1
    title: High effort with Thinking off
    level: runtime
    attempts: 1
    run: node "$PLAN_DIR/thinking.mjs" false
    given: .runs == ["completed"]
    before: .modelGot == ["enabled"]
    after: .launchedWith == ["false"] and .modelGot == ["disabled"] and .effort == "high"
  - id: R2
    title: The same selection again keeps the process
    level: runtime
    expect: kept
    attempts: 1
    run: node "$PLAN_DIR/thinking.mjs" false false
    given: .runs == ["completed", "completed"]
    after: .processes == 1
  - id: R3
    title: Off, off, on, off
    level: runtime
    attempts: 1
    timeout: 5m
    run: node "$PLAN_DIR/thinking.mjs" false false true false
    given: .runs == ["completed", "completed", "completed", "completed"]
    after: .processes == 3 and .modelGot == ["disabled", "disabled", "enabled", "disabled"] and .promptsInLastTurn == 4
