-- A digest of every (key, kind) ever counted. It outlives the event, so a pruned one is not counted again.
CREATE TABLE seen (digest INTEGER PRIMARY KEY) STRICT;

CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL,
    session TEXT NOT NULL,
    project TEXT NOT NULL,
    at_ms INTEGER NOT NULL,
    kind TEXT NOT NULL,
    tool TEXT,
    kept_out INTEGER NOT NULL,
    dollars_saved REAL NOT NULL
) STRICT;
CREATE INDEX events_by_time ON events (at_ms);
CREATE INDEX events_by_session ON events (session, at_ms);

-- Running sums. The scope is 'session', 'project' or 'lifetime'.
CREATE TABLE totals (
    scope TEXT NOT NULL,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    events INTEGER NOT NULL,
    kept_out INTEGER NOT NULL,
    dollars_saved REAL NOT NULL,
    PRIMARY KEY (scope, name, kind)
) STRICT, WITHOUT ROWID;
