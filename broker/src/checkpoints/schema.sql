-- The bytes of files, and trees. A tree is here only if all that it names is, or was borrowed.
CREATE TABLE objects (id BLOB NOT NULL UNIQUE, bytes BLOB NOT NULL) STRICT;

-- Taking a snapshot again moves it to the end.
CREATE TABLE snapshots (position INTEGER PRIMARY KEY, tree BLOB NOT NULL UNIQUE) STRICT;

-- Only a cache: a folder's latest tree, and a stamp of eight bytes for each of its entries.
CREATE TABLE stamps (
    workspace BLOB NOT NULL,
    folder BLOB NOT NULL,
    tree BLOB NOT NULL REFERENCES objects (id) ON DELETE CASCADE,
    stamps BLOB NOT NULL,
    PRIMARY KEY (workspace, folder)
) STRICT;
CREATE INDEX stamps_by_tree ON stamps (tree);

-- Files whose bytes are not in `objects`, because git holds them in this blob.
CREATE TABLE borrowed (id BLOB PRIMARY KEY, blob TEXT NOT NULL, size INTEGER NOT NULL) STRICT, WITHOUT ROWID;

-- At most one row: how git's store looked when all those blobs were last found in it.
CREATE TABLE repository (stamp BLOB NOT NULL) STRICT;
