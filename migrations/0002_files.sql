-- A small file's bytes are in its row; a larger one is the object of that name in the file store.
CREATE TABLE files (
    id {id},
    sha256 TEXT NOT NULL,
    size_bytes BIGINT NOT NULL,
    object TEXT,
    bytes BYTEA
);

-- Objects that no row owns: uploads under way, and files that were removed.
CREATE TABLE loose_objects (
    object TEXT PRIMARY KEY,
    delete_at BIGINT NOT NULL
) {clustered};

-- While a backup runs, no object is deleted: its snapshot may still name it.
CREATE TABLE backups_running (
    name TEXT PRIMARY KEY,
    expires_at BIGINT NOT NULL
) {clustered};
