-- The bytes of files, and trees. A tree is here only if all that it names is.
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
