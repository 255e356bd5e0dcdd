-- name: PurgeBlobs :exec
DELETE FROM blobs WHERE n IN (
  SELECT own.blob FROM blob_uses own
  WHERE own.thread = ? AND NOT EXISTS (SELECT 1 FROM blob_uses other WHERE other.blob = own.blob AND other.thread != own.thread)
);

-- name: PurgeEvents :exec
DELETE FROM events WHERE thread = ? AND seq != ?;

-- name: PurgeThread :exec
DELETE FROM threads WHERE id = ?;

-- name: PurgeBlobUses :exec
DELETE FROM blob_uses WHERE thread = ?;

-- name: PurgeItems :exec
DELETE FROM items WHERE thread = ?;

-- name: PurgeRuns :exec
DELETE FROM runs WHERE thread = ?;

-- name: PurgeInbox :exec
DELETE FROM inbox WHERE thread = ?;

-- name: PurgeRequests :exec
DELETE FROM requests WHERE thread = ?;

-- name: PurgeTasks :exec
DELETE FROM tasks WHERE thread = ?;

-- name: PurgeReceipts :exec
DELETE FROM receipts WHERE thread = ?;
