-- `token` is the Mcp-Session-Id. It is no secret: it counts only beside the credential that opened it.
CREATE TABLE mcp_sessions (
    id {id},
    token TEXT NOT NULL UNIQUE,
    credential_id BIGINT NOT NULL REFERENCES credentials (id) ON DELETE CASCADE,
    revision TEXT NOT NULL,
    initialized BIGINT NOT NULL DEFAULT 0,
    last_used_at BIGINT NOT NULL
);
CREATE INDEX mcp_sessions_by_credential ON mcp_sessions (credential_id, id);
CREATE INDEX mcp_sessions_by_use ON mcp_sessions (last_used_at);
