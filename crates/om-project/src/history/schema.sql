-- A document's number is its session's slot, its place in the session, and its weight. See `index.rs`.
CREATE TABLE IF NOT EXISTS sessions (
  slot INTEGER PRIMARY KEY,
  key TEXT NOT NULL UNIQUE,
  path TEXT NOT NULL,
  version TEXT NOT NULL,
  documents INTEGER NOT NULL,
  -- One to a line: the models that replied, and the origins of what was hidden or forgotten.
  models TEXT NOT NULL,
  retracted TEXT NOT NULL
);

CREATE TABLE IF NOT EXISTS documents (
  number INTEGER PRIMARY KEY,
  id TEXT NOT NULL,
  origin TEXT NOT NULL,
  at INTEGER NOT NULL,
  description TEXT NOT NULL,
  text TEXT NOT NULL
);

-- The words come split and folded, so the tokenizer only parts them at spaces and stems them.
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (
  text, content = '', contentless_delete = 1, tokenize = 'porter ascii'
);
