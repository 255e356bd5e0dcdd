-- name: SetProgress :exec
UPDATE progress SET seq = ?, positions = ?, last_order = ?, commits = ?, clean = ?, indexed = ?;

-- name: AddGap :exec
INSERT OR REPLACE INTO gaps (after_seq, until_seq) VALUES (?, ?);

-- name: AddEvent :exec
INSERT INTO events (seq, at, thread, type, data) VALUES (?, ?, ?, ?, ?);

-- name: AddDelta :exec
INSERT INTO deltas (seq, at, thread, data) VALUES (?, ?, ?, ?);

-- name: DropEvent :exec
DELETE FROM events WHERE seq = ?;

-- name: DropDeltas :exec
DELETE FROM deltas WHERE seq IN (SELECT value FROM json_each(CAST(sqlc.arg(seqs) AS TEXT)));

-- name: AddThread :exec
INSERT INTO threads (id, path, parent, active, state) VALUES (?, ?, ?, ?, '');

-- name: SetThreadState :exec
UPDATE threads SET state = ? WHERE id = ?;

-- name: SetThreadSettings :exec
UPDATE threads SET project = ?, runner = ?, folder = ?, title = ?, watched = ? WHERE id = ?;

-- name: SetThreadProof :exec
UPDATE threads SET proof = ? WHERE id = ?;

-- name: SetThreadShelf :exec
UPDATE threads SET archived = ?, removed = ? WHERE id = ?;

-- name: SetThreadStatus :exec
UPDATE threads SET live = ?, active = ? WHERE id = ?;

-- name: PutItem :exec
INSERT OR REPLACE INTO items (thread, n, seq, open) VALUES (?, ?, ?, ?);

-- name: PutRun :exec
INSERT INTO runs (thread, n, seq) VALUES (?, ?, ?) ON CONFLICT (thread, n) DO UPDATE SET seq = excluded.seq;

-- name: SetCheckpoint :exec
UPDATE runs SET checkpoint = ? WHERE thread = ? AND n = ?;

-- name: AddMessage :exec
INSERT INTO inbox (thread, id, seq, place) VALUES (?, ?, ?, ?);

-- name: DropMessage :exec
DELETE FROM inbox WHERE thread = ? AND id = ?;

-- name: PutRequest :exec
INSERT OR REPLACE INTO requests (id, thread, seq, open) VALUES (?, ?, ?, ?);

-- name: PutTask :exec
INSERT INTO tasks (id, thread, created, seq, open) VALUES (?, ?, ?, ?, ?)
ON CONFLICT (id) DO UPDATE SET seq = excluded.seq, open = excluded.open;

-- name: AddUsage :exec
INSERT INTO usage (day, project, agent, model, input, cached, output, reasoning, cost) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
ON CONFLICT (day, project, agent, model) DO UPDATE SET
  input = input + excluded.input, cached = cached + excluded.cached, output = output + excluded.output,
  reasoning = reasoning + excluded.reasoning, cost = coalesce(cost + excluded.cost, cost, excluded.cost);

-- name: AddBlob :exec
INSERT OR IGNORE INTO blobs (id, data) VALUES (?, ?);

-- name: UseBlob :exec
INSERT OR IGNORE INTO blob_uses (blob, thread) SELECT n, sqlc.arg(thread) FROM blobs WHERE id = sqlc.arg(id);

-- name: AddReceipt :exec
INSERT INTO receipts (id, digest, thread, message, task, operation, seq) VALUES (?, ?, ?, ?, ?, ?, ?);

-- name: AddOrder :exec
INSERT INTO outbox (id, runner, data) VALUES (?, ?, ?);

-- name: DropOrders :exec
DELETE FROM outbox WHERE runner = ? AND id <= ?;
