-- Format 2.

-- The token that made the webhook or last enabled it. Empty if the caller had none, and NULL in rows from format 1.
ALTER TABLE webhooks ADD COLUMN token TEXT;

-- The document becomes an immutable spec and a versioned status, and the workspace's file lists get their own table.
ALTER TABLE sandboxes RENAME TO old_sandboxes;
DROP INDEX sandboxes_by_family;

-- `created` counts nanoseconds since 1970. `active` means that a machine was starting or running.
CREATE TABLE sandboxes (
    id TEXT PRIMARY KEY,
    realm TEXT NOT NULL,
    tenant TEXT NOT NULL,
    namespace TEXT NOT NULL,
    name TEXT,
    family TEXT NOT NULL,
    server TEXT NOT NULL,
    created INTEGER NOT NULL,
    disk INTEGER NOT NULL,
    spec TEXT NOT NULL,
    status TEXT NOT NULL,
    parent TEXT AS (json_extract(spec, '$.parent')),
    request_key TEXT AS (json_extract(spec, '$.request.key')),
    version INTEGER AS (json_extract(status, '$.version')),
    state_since TEXT AS (json_extract(status, '$.state_since')),
    active INTEGER AS (
        json_extract(status, '$.state') IN ('CREATING', 'RUNNING') OR json_extract(status, '$.machine_start') IS NOT NULL),
    UNIQUE (realm, tenant, namespace, name)
);
CREATE INDEX sandboxes_by_family ON sandboxes (family);
CREATE INDEX sandboxes_by_tenant ON sandboxes (realm, tenant, created, id, server, disk);
CREATE INDEX sandboxes_by_namespace ON sandboxes (realm, tenant, namespace, created, id);
CREATE INDEX sandboxes_by_request ON sandboxes (realm, tenant, namespace, request_key) WHERE request_key IS NOT NULL;
CREATE INDEX sandboxes_active ON sandboxes (realm) WHERE active;
CREATE INDEX sandboxes_by_age ON sandboxes (realm, state_since) WHERE parent IS NULL;

-- A sandbox, its checkpoints and its children share a baseline. It is deleted with its last reference.
CREATE TABLE baselines (id TEXT PRIMARY KEY, root TEXT NOT NULL, files TEXT NOT NULL);
CREATE TABLE baseline_refs (baseline TEXT NOT NULL, sandbox TEXT NOT NULL, PRIMARY KEY (baseline, sandbox));

-- The parts of a document that name storage: the sandbox's own disk, its snapshot, and each checkpoint.
CREATE VIEW old_parts AS
SELECT id AS sandbox, 'disk' AS kind, 0 AS position, document AS part FROM old_sandboxes
UNION ALL
SELECT id, 'snapshot', 0, json_extract(document, '$.suspension.snapshot') FROM old_sandboxes
WHERE json_type(document, '$.suspension.snapshot') = 'object'
UNION ALL
SELECT old.id, 'checkpoint', one.key, one.value FROM old_sandboxes old, json_each(old.document, '$.checkpoints') one;

CREATE TABLE new_parts AS
SELECT sandbox, kind, position, json_extract(part, '$.name') AS name, json_extract(part, '$.created_at') AS created_at,
    json_object(
        'storage', json_extract(part, '$.storage'),
        'snapshot', json(iif(json_extract(part, '$.snapshot'), 'true', 'false')),
        'losses', json(coalesce(json_extract(part, '$.losses'), '[]')),
        'baseline', iif(json_type(part, '$.checkout') = 'object', sandbox || '-' || kind || '-' || position, NULL)) AS state
FROM old_parts;
CREATE INDEX new_parts_by_sandbox ON new_parts (sandbox);

INSERT INTO baselines
SELECT sandbox || '-' || kind || '-' || position, json_extract(part, '$.checkout.root'), json_extract(part, '$.checkout.files')
FROM old_parts WHERE json_type(part, '$.checkout') = 'object';

INSERT INTO baseline_refs
SELECT json_extract(state, '$.baseline'), sandbox FROM new_parts WHERE json_extract(state, '$.baseline') IS NOT NULL;

INSERT INTO sandboxes
SELECT id, realm, tenant, namespace, name, family, server,
    strftime('%s', substr(json_extract(document, '$.created_at'), 1, 19)) * 1000000000
        + substr(rtrim(substr(json_extract(document, '$.created_at'), 21), 'Z') || '000000000', 1, 9),
    json_extract(document, '$.disk'),
    json_set(
        json_remove(document, '$.labels', '$.timeout_ms', '$.idle_timeout_ms', '$.storage', '$.state', '$.state_since',
            '$.machine_start', '$.error', '$.suspension', '$.checkpoints', '$.checkout', '$.lease'),
        '$.family', family, '$.durable', json('true')),
    json_object(
        'version', 1,
        'state', json_extract(document, '$.state'),
        'state_since', json_extract(document, '$.state_since'),
        'error', json_extract(document, '$.error'),
        'labels', json(json_extract(document, '$.labels')),
        'timeout_ms', json_extract(document, '$.timeout_ms'),
        'idle_timeout_ms', json_extract(document, '$.idle_timeout_ms'),
        'lease', json(json_extract(document, '$.lease')),
        'storage', json_extract(document, '$.storage'),
        'machine_start', json_extract(document, '$.machine_start'),
        'suspension', json(json_set(json_extract(document, '$.suspension'), '$.snapshot',
            json((SELECT state FROM new_parts WHERE sandbox = id AND kind = 'snapshot')))),
        'checkpoints', json((
            SELECT json_group_array(json_object('name', name, 'created_at', created_at, 'state', json(state)) ORDER BY position)
            FROM new_parts WHERE sandbox = id AND kind = 'checkpoint')),
        'baseline', (SELECT json_extract(state, '$.baseline') FROM new_parts WHERE sandbox = id AND kind = 'disk'))
FROM old_sandboxes ORDER BY rowid;

DROP VIEW old_parts;
DROP TABLE new_parts;
DROP TABLE old_sandboxes;
