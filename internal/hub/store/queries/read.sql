-- name: Progress :one
SELECT * FROM progress;

-- name: InGap :one
SELECT count(*) FROM gaps WHERE after_seq < sqlc.arg(seq) AND until_seq > sqlc.arg(seq);

-- name: Orders :many
SELECT data FROM outbox ORDER BY id;

-- name: Receipt :one
SELECT * FROM receipts WHERE id = ?;

-- name: Blob :one
SELECT data FROM blobs WHERE id = ?;

-- name: HasBlob :one
SELECT count(*) FROM blobs WHERE id = ?;

-- name: Events :many
SELECT * FROM events WHERE seq > ? ORDER BY seq LIMIT ?;

-- name: TreeEvents :many
SELECT * FROM events
WHERE thread IN (SELECT id FROM threads WHERE path >= sqlc.arg(low) AND path <= sqlc.arg(high)) AND seq > sqlc.arg(after)
ORDER BY seq LIMIT sqlc.arg(size);

-- name: Deltas :many
SELECT * FROM deltas WHERE seq > ? ORDER BY seq LIMIT ?;

-- name: TreeDeltas :many
SELECT * FROM deltas
WHERE thread IN (SELECT id FROM threads WHERE path >= sqlc.arg(low) AND path <= sqlc.arg(high)) AND seq > sqlc.arg(after)
ORDER BY seq LIMIT sqlc.arg(size);

-- name: ThreadDeltas :many
SELECT seq, data FROM deltas WHERE thread = ? ORDER BY seq;

-- name: ThreadState :one
SELECT state FROM threads WHERE id = ?;

-- name: MatchThreads :many
SELECT id, path FROM threads WHERE id >= sqlc.arg(low) AND id <= sqlc.arg(high) ORDER BY id LIMIT 5;

-- name: LiveThreads :many
SELECT path FROM threads WHERE live = 1 ORDER BY path;

-- name: Threads :many
SELECT active, state FROM threads
WHERE archived = sqlc.arg(archived) AND active < sqlc.arg(before) AND (project = sqlc.arg(project) OR sqlc.arg(project) = '')
ORDER BY active DESC LIMIT sqlc.arg(size);

-- name: Children :many
SELECT active, state FROM threads
WHERE parent = sqlc.arg(parent) AND archived = sqlc.arg(archived) AND active < sqlc.arg(before) AND (project = sqlc.arg(project) OR sqlc.arg(project) = '')
ORDER BY active DESC LIMIT sqlc.arg(size);

-- name: LastItem :one
SELECT n FROM items WHERE thread = ? ORDER BY n DESC LIMIT 1;

-- name: Items :many
SELECT i.n, i.open, e.data FROM items i JOIN events e ON e.seq = i.seq
WHERE i.thread = ? AND i.n < ? ORDER BY i.n DESC LIMIT ?;

-- name: OpenItems :many
SELECT i.seq, e.data FROM items i JOIN events e ON e.seq = i.seq WHERE i.thread = ? AND i.open = 1;

-- An item that changed after its deltas has older item.started events too.
-- name: StartedBefore :many
SELECT seq FROM events
WHERE thread = sqlc.arg(thread) AND seq < sqlc.arg(seq) AND type = 'item.started' AND json_extract(CAST(data AS TEXT), '$.itemId') = CAST(sqlc.arg(item) AS TEXT);

-- name: Runs :many
SELECT e.data FROM runs r JOIN events e ON e.seq = r.seq WHERE r.thread = ? AND r.n < ? ORDER BY r.n DESC LIMIT ?;

-- name: Checkpoint :one
SELECT e.data FROM runs r JOIN events e ON e.seq = r.checkpoint WHERE r.thread = ? AND r.n = ?;

-- name: FolderWork :many
SELECT r.thread, run.data AS run, e.data AS checkpoint
FROM threads t CROSS JOIN runs r ON r.thread = t.id CROSS JOIN events e ON e.seq = r.checkpoint CROSS JOIN events run ON run.seq = r.seq
WHERE t.path >= sqlc.arg(low) AND t.path <= sqlc.arg(high) AND t.folder = sqlc.arg(folder)
ORDER BY r.checkpoint;

-- name: Sharers :many
SELECT archived FROM threads WHERE folder = ? AND id != ?;

-- name: Below :many
SELECT id FROM threads WHERE path >= sqlc.arg(low) AND path <= sqlc.arg(high) ORDER BY path;

-- name: Due :many
SELECT id FROM threads WHERE removed = 1 OR watched = 1 ORDER BY path DESC;

-- name: Titled :many
SELECT id, title FROM threads WHERE instr(lower(title), lower(sqlc.arg(text))) > 0 AND removed = 0 ORDER BY active DESC LIMIT sqlc.arg(size);

-- name: LastProof :one
SELECT e.data FROM threads t JOIN events e ON e.seq = t.proof WHERE t.id = ?;

-- name: ItemsAfter :many
SELECT e.data FROM items i JOIN events e ON e.seq = i.seq WHERE i.thread = ? AND i.n > ? ORDER BY i.n LIMIT ?;

-- name: Inbox :many
SELECT e.data FROM inbox m JOIN events e ON e.seq = m.seq WHERE m.thread = ? ORDER BY m.place;

-- name: MatchRequests :many
SELECT e.data FROM requests r JOIN events e ON e.seq = r.seq WHERE r.id >= sqlc.arg(low) AND r.id <= sqlc.arg(high)
ORDER BY r.open DESC LIMIT 2;

-- name: OpenRequests :many
SELECT e.data FROM requests r CROSS JOIN threads t ON t.id = r.thread CROSS JOIN events e ON e.seq = r.seq
WHERE r.open = 1 AND t.path >= sqlc.arg(low) AND t.path <= sqlc.arg(high) ORDER BY r.seq;

-- name: Task :one
SELECT e.data FROM tasks k JOIN events e ON e.seq = k.seq WHERE k.id = ?;

-- name: Tasks :many
SELECT k.created, e.data FROM tasks k JOIN events e ON e.seq = k.seq WHERE k.thread = ? AND k.open = ? ORDER BY k.created DESC LIMIT ?;

-- name: Usage :many
SELECT * FROM usage WHERE day >= ?;

-- name: ThreadsOn :many
SELECT id FROM threads WHERE runner = ? ORDER BY path;

-- name: LiveRunners :many
SELECT id, runner FROM threads WHERE live = 1 ORDER BY path;

-- name: BlobUsesOn :one
SELECT count(*) FROM blobs JOIN blob_uses ON blob_uses.blob = blobs.n JOIN threads ON threads.id = blob_uses.thread
WHERE blobs.id = sqlc.arg(blob) AND threads.runner = sqlc.arg(runner);
