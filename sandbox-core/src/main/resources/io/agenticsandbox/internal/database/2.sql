-- Format 2.

-- The token that made the webhook or last enabled it. NULL for the operator's, and for those from format 1.
ALTER TABLE webhooks ADD COLUMN token TEXT;

-- Sandboxes.
