-- +goose Up

-- One row: how far the log, the runners' facts and the orders have come.
CREATE TABLE progress (
  seq         INTEGER NOT NULL,
  positions   BLOB NOT NULL,    -- JSON: a link.Position by each runner's name
  last_order  INTEGER NOT NULL,
  commits     INTEGER NOT NULL, -- gives every commit something to write, and so to sync
  clean       INTEGER NOT NULL, -- whether the last hub closed the store
  indexed     INTEGER NOT NULL  -- how far the search index has followed the log
);
INSERT INTO progress VALUES (0, CAST('{}' AS BLOB), 0, 0, 1, 0);

-- Sequence numbers that were skipped after a crash, since a client may have seen events that the crash took.
CREATE TABLE gaps (
  after_seq  INTEGER PRIMARY KEY,
  until_seq  INTEGER NOT NULL
);

CREATE TABLE events (
  seq     INTEGER PRIMARY KEY,
  at      INTEGER NOT NULL, -- Unix milliseconds
  thread  TEXT NOT NULL,
  type    TEXT NOT NULL,
  data    BLOB NOT NULL     -- JSON
);
CREATE INDEX events_by_thread ON events (thread, seq);

-- The item.delta events of open items. They are most of all writes and live for seconds, so they have no index.
CREATE TABLE deltas (
  seq     INTEGER PRIMARY KEY,
  at      INTEGER NOT NULL,
  thread  TEXT NOT NULL,
  data    BLOB NOT NULL
);

CREATE TABLE threads (
  id       TEXT NOT NULL PRIMARY KEY,
  path     TEXT NOT NULL,    -- the ids from the root down, each followed by a slash
  parent   TEXT NOT NULL,    -- empty for a root
  project  TEXT NOT NULL DEFAULT '',
  runner   TEXT NOT NULL DEFAULT '', -- empty for the local one
  folder   TEXT NOT NULL DEFAULT '', -- its worktree, or else its cwd
  title    TEXT NOT NULL DEFAULT '',
  live     INTEGER NOT NULL DEFAULT 0,
  archived INTEGER NOT NULL DEFAULT 0,
  removed  INTEGER NOT NULL DEFAULT 0,
  watched  INTEGER NOT NULL DEFAULT 0, -- whether its pull request is
  proof    INTEGER NOT NULL DEFAULT 0, -- the seq of the event with its last proof
  active   INTEGER NOT NULL, -- the seq of its newest change of status
  state    BLOB NOT NULL     -- JSON of core.Thread
);
CREATE INDEX threads_by_path ON threads (path);
CREATE INDEX threads_by_parent ON threads (parent, archived, active);
CREATE INDEX threads_by_activity ON threads (archived, active);
CREATE INDEX threads_by_folder ON threads (folder);
CREATE INDEX due_threads ON threads (path) WHERE removed = 1 OR watched = 1;
CREATE INDEX live_threads ON threads (path) WHERE live = 1;

-- Items and runs point at their newest event, so that nothing is stored twice.
CREATE TABLE items (
  thread  TEXT NOT NULL,
  n       INTEGER NOT NULL,
  seq     INTEGER NOT NULL,
  open    INTEGER NOT NULL,
  PRIMARY KEY (thread, n)
) WITHOUT ROWID;
CREATE INDEX open_items ON items (thread) WHERE open = 1;

CREATE TABLE runs (
  thread      TEXT NOT NULL,
  n           INTEGER NOT NULL,
  seq         INTEGER NOT NULL,
  checkpoint  INTEGER NOT NULL DEFAULT 0, -- the seq of its checkpoint.created
  PRIMARY KEY (thread, n)
) WITHOUT ROWID;

CREATE TABLE inbox (
  thread  TEXT NOT NULL,
  id      TEXT NOT NULL,
  seq     INTEGER NOT NULL,
  place   INTEGER NOT NULL, -- seq, or minus seq for a message that goes first
  PRIMARY KEY (thread, id)
) WITHOUT ROWID;

CREATE TABLE requests (
  id      TEXT NOT NULL PRIMARY KEY,
  thread  TEXT NOT NULL,
  seq     INTEGER NOT NULL,
  open    INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX open_requests ON requests (thread) WHERE open = 1;

CREATE TABLE tasks (
  id       TEXT NOT NULL PRIMARY KEY,
  thread   TEXT NOT NULL,
  created  INTEGER NOT NULL,
  seq      INTEGER NOT NULL,
  open     INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX tasks_by_thread ON tasks (thread, open, created);

CREATE TABLE usage (
  day        TEXT NOT NULL,
  project    TEXT NOT NULL,
  agent      TEXT NOT NULL,
  model      TEXT NOT NULL,
  input      INTEGER NOT NULL,
  cached     INTEGER NOT NULL,
  output     INTEGER NOT NULL,
  reasoning  INTEGER NOT NULL,
  cost       REAL,
  PRIMARY KEY (day, project, agent, model)
) WITHOUT ROWID;

CREATE TABLE blobs (
  n     INTEGER PRIMARY KEY,
  id    TEXT NOT NULL UNIQUE,
  data  BLOB NOT NULL -- zstd
);

-- A blob goes with the last thread that names it.
CREATE TABLE blob_uses (
  blob    INTEGER NOT NULL,
  thread  TEXT NOT NULL,
  PRIMARY KEY (blob, thread)
) WITHOUT ROWID;

-- The words of each completed item, by the seq of its event.
CREATE VIRTUAL TABLE search USING fts5(text, content='', contentless_delete=1, tokenize='unicode61 remove_diacritics 2');

-- The first result of each command that came with an id.
CREATE TABLE receipts (
  id       TEXT NOT NULL PRIMARY KEY,
  digest   TEXT NOT NULL,
  thread   TEXT NOT NULL,
  message  TEXT NOT NULL,
  task     TEXT NOT NULL,
  operation TEXT NOT NULL,
  seq      INTEGER NOT NULL
) WITHOUT ROWID;

-- Orders that their runners may not have yet.
CREATE TABLE outbox (
  id      INTEGER PRIMARY KEY,
  runner  TEXT NOT NULL,
  data    BLOB NOT NULL -- JSON of link.Order
);
