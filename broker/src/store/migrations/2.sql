-- What a compaction needs from the far past, indexed so that it reads nothing else of it.

-- The file that a call's result is about, and whether the call changed it.
ALTER TABLE records ADD COLUMN file TEXT;
ALTER TABLE records ADD COLUMN is_change INTEGER;
UPDATE records SET file = data ->> '$.file.path', is_change = data ->> '$.file.changed'
WHERE type = 'tool_result' AND CASE WHEN json_valid(data) THEN data -> 'file' NOT NULL END;
CREATE INDEX records_by_file ON records (session, seq, file, is_change) WHERE file NOT NULL;

-- It may hold words that outlast their turn. Whoever reads it checks, so too many do no harm.
ALTER TABLE records ADD COLUMN is_lasting INTEGER;
UPDATE records SET is_lasting = 1 WHERE type IN ('user', 'approval_answered', 'instruction');
CREATE INDEX lasting_records ON records (session, seq) WHERE is_lasting;
