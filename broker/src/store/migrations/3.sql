-- The files that each record is about. A command's result can be about many.
CREATE TABLE file_uses (
    session   INTEGER NOT NULL,
    seq       INTEGER NOT NULL,
    -- The path as the session knows it: relative to its workspace, or absolute outside.
    name      TEXT NOT NULL,
    -- The path by which other sessions know the same file. It is null for what was done elsewhere.
    real      TEXT,
    at        INTEGER NOT NULL,
    -- `read` or `changed`.
    kind      TEXT NOT NULL,
    -- What the model saw of the file, as JSON, where the record says.
    sighting  TEXT,
    PRIMARY KEY (session, seq, name),
    FOREIGN KEY (session, seq) REFERENCES records (session, seq) ON DELETE CASCADE
) STRICT, WITHOUT ROWID;
CREATE INDEX file_uses_by_name ON file_uses (session, name, seq);
CREATE INDEX file_uses_by_real ON file_uses (real, at) WHERE real NOT NULL;
CREATE INDEX sightings ON file_uses (session, seq) WHERE sighting NOT NULL;

-- A record from before the session last moved, or was imported, is about another folder.
INSERT INTO file_uses (session, seq, name, real, at, kind)
SELECT session, seq, file,
       CASE WHEN file NOT LIKE '/%' AND NOT EXISTS (
           SELECT 1 FROM records later
           WHERE later.session = records.session AND later.type IN ('moved', 'imported')
             AND later.seq > records.seq
       ) THEN rtrim(workspace, '/') || '/' || file END,
       at, iif(is_change, 'changed', 'read')
FROM records JOIN sessions ON sessions.id = session WHERE file NOT NULL;

-- The files that were attached whole to a message.
INSERT OR IGNORE INTO file_uses (session, seq, name, at, kind)
SELECT session, seq, value ->> 'label', at, 'read'
FROM records, json_each(iif(json_valid(data), data, '{}'), '$.attachments')
WHERE records.type = 'user' AND CASE WHEN json_each.type = 'object' THEN
    instr(value ->> 'text', '<file path="' || (value ->> 'label') || '">') = 1
    AND value ->> 'label' NOT GLOB '*:[0-9]*-[0-9]*'
END;

DROP INDEX records_by_file;
ALTER TABLE records DROP COLUMN file;
ALTER TABLE records DROP COLUMN is_change;

-- Changes by `author` that `session` has yet to be told of. It last used the file in its record `used`.
CREATE TABLE file_news (
    session  INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    name     TEXT NOT NULL,
    used     INTEGER NOT NULL,
    author   INTEGER NOT NULL,
    PRIMARY KEY (session, name)
) STRICT, WITHOUT ROWID;

-- The texts that the user has trusted. From here on `trusted_projects` grants nothing: the broker moves each
-- of its rows here as it starts, by reading the project's files.
CREATE TABLE trusted_files (
    -- The root of the main worktree.
    project     TEXT NOT NULL,
    -- The one worktree in which it is trusted, or `project` for all of them.
    checkout    TEXT NOT NULL,
    name        TEXT NOT NULL,
    digest      TEXT NOT NULL,
    -- The limits and checks that it sets, as TOML.
    safeguards  TEXT NOT NULL,
    PRIMARY KEY (project, checkout, name, digest)
) STRICT, WITHOUT ROWID;

-- The bill: a row for each try of a request to a model. It stands beside the log, since money stays spent
-- when a reply is thrown away or its session is removed, and is not spent again by a fork or an import.
CREATE TABLE requests (
    id             INTEGER PRIMARY KEY,
    -- Null for a request of `snaga doctor`.
    session        INTEGER,
    lead           INTEGER,
    -- The session's last record when the request was sent.
    seq            INTEGER,
    project        TEXT,
    purpose        TEXT NOT NULL,
    model          TEXT NOT NULL,
    began          INTEGER NOT NULL,
    ended          INTEGER NOT NULL,
    -- `sent`, and then `counted` or `uncounted`.
    stage          TEXT NOT NULL DEFAULT 'sent',
    input          INTEGER NOT NULL DEFAULT 0,
    cached         INTEGER NOT NULL DEFAULT 0,
    cache_written  INTEGER NOT NULL DEFAULT 0,
    output         INTEGER NOT NULL DEFAULT 0,
    reasoning      INTEGER NOT NULL DEFAULT 0,
    cost           REAL,
    -- Why it missed the cache, by how many tokens, and what that cost.
    miss           TEXT,
    missed         INTEGER,
    miss_cost      REAL
) STRICT;
CREATE INDEX requests_by_session ON requests (session, ended);
CREATE INDEX requests_by_lead ON requests (lead, ended) WHERE lead NOT NULL;
CREATE INDEX requests_under_way ON requests (id) WHERE stage = 'sent';

-- The sum of a session's requests and those of its sub-agents, so that loading it reads one row.
CREATE TABLE spending (
    session        INTEGER PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    input          INTEGER NOT NULL,
    cached         INTEGER NOT NULL,
    cache_written  INTEGER NOT NULL,
    output         INTEGER NOT NULL,
    reasoning      INTEGER NOT NULL,
    cost           REAL,
    requests       INTEGER NOT NULL,
    unpriced       INTEGER NOT NULL,
    uncounted      INTEGER NOT NULL
) STRICT;

CREATE TRIGGER add_to_spending AFTER UPDATE OF stage ON requests WHEN old.stage = 'sent'
BEGIN
    INSERT INTO spending
    SELECT id, new.input, new.cached, new.cache_written, new.output, new.reasoning, new.cost, 1,
           new.stage = 'counted' AND new.cost IS NULL, new.stage = 'uncounted'
    FROM sessions WHERE id IN (new.session, new.lead)
    ON CONFLICT DO UPDATE SET
        input = input + excluded.input,
        cached = cached + excluded.cached,
        cache_written = cache_written + excluded.cache_written,
        output = output + excluded.output,
        reasoning = reasoning + excluded.reasoning,
        cost = coalesce(cost + excluded.cost, cost, excluded.cost),
        requests = requests + 1,
        unpriced = unpriced + excluded.unpriced,
        uncounted = uncounted + excluded.uncounted;
END;

-- What the logs so far tell of requests. Records from before an import were paid for elsewhere.
WITH paid AS MATERIALIZED (
    SELECT session, seq, at, type,
           iif(json_valid(data), coalesce(data -> '$.usage', data -> '$.compaction.usage'), NULL) AS usage
    FROM records
    WHERE type IN ('assistant', 'epoch', 'not_compacted', 'learned', 'goal', 'concluded')
      AND NOT EXISTS (
          SELECT 1 FROM records later
          WHERE later.session = records.session AND later.type = 'imported' AND later.seq > records.seq
      )
)
INSERT INTO requests (session, lead, seq, project, purpose, model, began, ended,
                      input, cached, cache_written, output, reasoning, cost)
SELECT session,
       (SELECT data ->> 'lead' FROM records led
        WHERE led.session = paid.session AND led.type = 'led' AND json_valid(data)),
       seq, project,
       CASE type WHEN 'assistant' THEN 'turn' WHEN 'learned' THEN 'memory'
                 WHEN 'goal' THEN 'review' WHEN 'concluded' THEN 'review' ELSE 'summary' END,
       coalesce((SELECT data ->> '$.basis.model' FROM records epoch INDEXED BY records_by_type
                 WHERE epoch.session = paid.session AND epoch.type = 'epoch' AND epoch.seq <= paid.seq
                   AND json_valid(data)
                 ORDER BY epoch.seq DESC LIMIT 1), '(unknown)'),
       at, at, usage ->> 'input', coalesce(usage ->> 'cached', 0), coalesce(usage ->> 'cache_written', 0),
       coalesce(usage ->> 'output', 0), coalesce(usage ->> 'reasoning', 0), usage ->> 'cost'
FROM paid JOIN sessions ON sessions.id = session
WHERE usage ->> 'input' BETWEEN iif(type = 'assistant', 0, 1) AND 100000000
  AND max(coalesce(usage ->> 'output', 0), coalesce(usage ->> 'cached', 0),
          coalesce(usage ->> 'cache_written', 0), coalesce(usage ->> 'reasoning', 0)) <= 100000000;
UPDATE requests SET stage = iif(input > 0, 'counted', 'uncounted');

-- The rules that a person has saved, by answering an approval or with `/rules`.
CREATE TABLE saved_rules (
    -- The root of the main worktree, or nothing for every project.
    project  TEXT NOT NULL,
    -- `allow`, `ask` or `deny`.
    stance   TEXT NOT NULL,
    rule     TEXT NOT NULL,
    UNIQUE (project, rule)
) STRICT;

-- The number of a person's own session, which it keeps until it is killed or removed.
ALTER TABLE sessions ADD COLUMN number INTEGER;
UPDATE sessions SET number = numbered.number FROM (
    SELECT id, row_number() OVER (ORDER BY id) - 1 AS number FROM sessions s
    WHERE kind = 'interactive'
      AND (SELECT type FROM records WHERE session = s.id ORDER BY seq DESC LIMIT 1) IS NOT 'killed'
) numbered WHERE numbered.id = sessions.id;
CREATE UNIQUE INDEX sessions_by_number ON sessions (number) WHERE number NOT NULL;
