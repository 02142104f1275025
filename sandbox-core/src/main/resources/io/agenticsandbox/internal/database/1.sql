-- Format 1. A released file is never edited: a change is a new file with the next number.

-- The realm keeps the names of `serve` apart from those of `stdio`. The server is the one that last held the sandbox.
CREATE TABLE sandboxes (
  id TEXT PRIMARY KEY, realm TEXT NOT NULL, tenant TEXT NOT NULL, namespace TEXT NOT NULL, name TEXT,
  family TEXT NOT NULL, server TEXT NOT NULL, document TEXT NOT NULL,
  UNIQUE (realm, tenant, namespace, name)
);
CREATE INDEX sandboxes_by_family ON sandboxes (family);

-- Disks, volumes and saved states that no sweep may remove. One without a holder is yet to be erased.
CREATE TABLE holdings (name TEXT PRIMARY KEY, runtime TEXT NOT NULL, holder TEXT);
CREATE INDEX holdings_by_holder ON holdings (holder);

CREATE TABLE narrowed_names (
  tenant TEXT NOT NULL, namespace TEXT NOT NULL, name TEXT NOT NULL, PRIMARY KEY (tenant, namespace, name)
);

CREATE TABLE volumes (
  storage TEXT PRIMARY KEY, tenant TEXT NOT NULL, namespace TEXT NOT NULL, name TEXT NOT NULL,
  size INTEGER NOT NULL, read_only INTEGER NOT NULL, created_at TEXT NOT NULL,
  UNIQUE (tenant, namespace, name)
);

CREATE TABLE images (id TEXT PRIMARY KEY, tenant TEXT NOT NULL, recipe TEXT NOT NULL, created_at TEXT NOT NULL);

CREATE TABLE tokens (
  id TEXT PRIMARY KEY, hash TEXT NOT NULL UNIQUE, tenant TEXT NOT NULL, created_at TEXT NOT NULL, revoked_at TEXT
);

CREATE TABLE webhooks (
  id TEXT PRIMARY KEY, tenant TEXT NOT NULL, namespace TEXT NOT NULL, url TEXT NOT NULL, types TEXT NOT NULL,
  secret TEXT NOT NULL, created_at TEXT NOT NULL
);
