-- Format 3.

-- `hosts` has one pattern on each line. `ciphertext` is the AES-GCM nonce and ciphertext, in hexadecimal.
CREATE TABLE secrets (
    tenant TEXT NOT NULL,
    namespace TEXT NOT NULL,
    name TEXT NOT NULL,
    hosts TEXT NOT NULL,
    placeholder TEXT NOT NULL,
    ciphertext TEXT NOT NULL,
    updated_at TEXT NOT NULL,
    PRIMARY KEY (tenant, namespace, name)
);

-- A server loads these sandboxes at its start, to listen for their exposed ports again.
CREATE INDEX sandboxes_exposed ON sandboxes (realm) WHERE json_array_length(status, '$.ports') > 0;

-- What each tenant's running sandboxes used. `hour` counts hours since 1970.
CREATE TABLE usage (
    hour INTEGER NOT NULL,
    tenant TEXT NOT NULL,
    cpu_seconds REAL NOT NULL,
    memory_byte_seconds REAL NOT NULL,
    disk_byte_seconds REAL NOT NULL,
    egress_bytes INTEGER NOT NULL,
    PRIMARY KEY (hour, tenant)
);
