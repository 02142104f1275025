-- Format 2.

-- The token that made the webhook or last enabled it. Empty if the caller had none, and NULL in rows from format 1.
ALTER TABLE webhooks ADD COLUMN token TEXT;

-- Sandboxes.
