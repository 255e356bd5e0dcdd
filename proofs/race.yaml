claim: A parent hears a child's final answer, also when the child wakes by itself after its last job
setup: go build -ldflags='-s -w' -o "$SCRATCH/drover" ./cmd/drover
services:
  model: {stub: race-model.yaml}
  hub: {run: 'exec "$PLAN_DIR/serve.sh" claude', ready: {http: /healthz, timeout: 2m}}
rows:
  - id: D1
    title: Both reviewers answer, and then the shell exits
    level: runtime
    timeout: 5m
    run: node "$PLAN_DIR/race.mjs"
    given: .saidBeforeShellEnded == ["INTERIM", "STILL_BACKGROUND", "STILL_BACKGROUND"] and .lastWord == "FINAL"
    before: .heard == ["STILL_BACKGROUND"]
    after: .result == "FINAL" and .heard == ["FINAL"] and .jobs == 0
