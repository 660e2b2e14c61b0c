-- An index over the log. Only `read_seq` cannot be derived from it.
CREATE TABLE sessions (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    -- Null once it is removed, while forks still read its records.
    name       TEXT UNIQUE,
    workspace  TEXT NOT NULL,
    -- The repository that the workspace belongs to, which its worktrees share.
    project    TEXT NOT NULL,
    kind       TEXT NOT NULL,
    key        TEXT UNIQUE,
    -- A fork's log is its parent's up to `fork_seq`, and then its own.
    parent     INTEGER REFERENCES sessions,
    fork_seq   INTEGER NOT NULL DEFAULT 0,
    -- It has an open turn or a terminal, which a new broker takes up.
    is_live    INTEGER NOT NULL DEFAULT 0,
    active_at  INTEGER NOT NULL DEFAULT 0,
    read_seq   INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX sessions_by_workspace ON sessions (workspace, active_at);
CREATE INDEX sessions_by_project ON sessions (project, active_at);
CREATE INDEX sessions_by_parent ON sessions (parent) WHERE parent IS NOT NULL;

CREATE TABLE records (
    id       INTEGER PRIMARY KEY,
    session  INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    seq      INTEGER NOT NULL,
    at       INTEGER NOT NULL,
    type     TEXT NOT NULL,
    -- The client's key of the request that wrote it.
    key      TEXT,
    data     TEXT NOT NULL,
    UNIQUE (session, seq)
) STRICT;
CREATE INDEX records_by_type ON records (session, type, seq);
CREATE UNIQUE INDEX records_by_key ON records (session, key) WHERE key IS NOT NULL;

-- The fold of the log up to some record. A cache: without it, loading folds from the start.
CREATE TABLE snapshots (
    session  INTEGER PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    data     TEXT NOT NULL
) STRICT;

-- The reply that is streaming, in pieces, until its record replaces them.
CREATE TABLE drafts (
    id       INTEGER PRIMARY KEY,
    session  INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    text     TEXT NOT NULL
) STRICT;
CREATE INDEX drafts_by_session ON drafts (session);

-- Large bodies, named by content and cut into chunks.
CREATE TABLE chunks (
    digest  TEXT NOT NULL,
    start   INTEGER NOT NULL,
    bytes   BLOB NOT NULL,
    UNIQUE (digest, start)
) STRICT;

CREATE TABLE body_uses (
    digest   TEXT NOT NULL,
    session  INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    PRIMARY KEY (digest, session)
) STRICT, WITHOUT ROWID;
CREATE INDEX body_uses_by_session ON body_uses (session);

CREATE TRIGGER drop_unused_body AFTER DELETE ON body_uses
WHEN NOT EXISTS (SELECT 1 FROM body_uses WHERE digest = old.digest)
BEGIN
    DELETE FROM chunks WHERE digest = old.digest;
END;

CREATE TABLE trusted_projects (
    root  TEXT PRIMARY KEY
) STRICT, WITHOUT ROWID;

-- A full-text index of what was said. A row's id is its session in the high 32 bits and its seq in the low.
CREATE VIRTUAL TABLE said USING fts5 (
    text, content = '', contentless_delete = 1, tokenize = 'porter unicode61 remove_diacritics 2'
);

-- An index over the log's grants.
CREATE TABLE guests (
    uid      INTEGER NOT NULL,
    session  INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    PRIMARY KEY (uid, session)
) STRICT, WITHOUT ROWID;

-- Memory. `scope` is a project, as in `sessions`, or empty for the user's own.
CREATE TABLE facts (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    scope   TEXT NOT NULL,
    text    TEXT NOT NULL,
    -- The text without case, spacing and final stop, by which a duplicate is known.
    gist    TEXT NOT NULL,
    source  TEXT NOT NULL,
    at      INTEGER NOT NULL,
    UNIQUE (scope, gist)
) STRICT;

CREATE VIRTUAL TABLE fact_words USING fts5 (
    text, content = '', contentless_delete = 1, tokenize = 'porter unicode61 remove_diacritics 2'
);
