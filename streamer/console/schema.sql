-- Any change needs a new FORMAT in database.py. Times are microseconds since the epoch.

-- The epoch is new after a rebuild, since the verdicts' numbers then mean other verdicts.
CREATE TABLE about (epoch TEXT NOT NULL, model TEXT);
INSERT INTO about VALUES (lower(hex(randomblob(4))), NULL);

-- The next offset to read, the last record's timestamp, and the first offset that may alert.
CREATE TABLE positions (
    topic TEXT, part INTEGER, next INTEGER, stamp INTEGER, alerts_from INTEGER,
    PRIMARY KEY (topic, part));

CREATE TABLE feeds (name TEXT PRIMARY KEY, clock INTEGER, heard INTEGER);

-- From as_of on, the columns are those of the current verdict. Without one, or once the source
-- is deleted, priority is null and the thread is in no list.
CREATE TABLE threads (
    n INTEGER PRIMARY KEY AUTOINCREMENT, feed TEXT, id TEXT, heard INTEGER,
    deleted INTEGER DEFAULT 0, urgent INTEGER DEFAULT 0,
    as_of INTEGER, revision INTEGER, priority REAL, label TEXT, platform TEXT, created INTEGER,
    words TEXT, UNIQUE (id, feed));
CREATE INDEX by_priority ON threads (priority, created) WHERE priority NOT NULL;
CREATE INDEX by_time ON threads (created) WHERE priority NOT NULL;
CREATE INDEX by_kind ON threads (feed, platform) WHERE priority NOT NULL;
CREATE INDEX by_age ON threads (heard);

-- Most of a thread's verdicts differ only in their time, and share one body.
CREATE TABLE verdicts (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, thread INTEGER REFERENCES threads ON DELETE CASCADE,
    as_of INTEGER, revision INTEGER, moment TEXT, digest BLOB, UNIQUE (thread, as_of));
CREATE TABLE bodies (
    thread INTEGER REFERENCES threads ON DELETE CASCADE, digest BLOB, body TEXT,
    PRIMARY KEY (thread, digest));
CREATE VIEW whole AS
SELECT seq, thread, as_of, rtrim(moment, '}') || ',' || substr(body, 2) AS verdict
FROM verdicts JOIN bodies USING (thread, digest);

-- A deleted post keeps its ids, so that a copy which comes later stays out.
CREATE TABLE posts (
    thread INTEGER REFERENCES threads ON DELETE CASCADE, id TEXT, is_reply INTEGER,
    at INTEGER, stance TEXT, version BLOB, body TEXT, PRIMARY KEY (thread, id));
CREATE INDEX replies ON posts (thread, at, id, stance) WHERE is_reply AND stance NOT NULL;

-- Only in one process, where no topic keeps them for the matcher's next start.
CREATE TABLE findings (
    thread INTEGER REFERENCES threads ON DELETE CASCADE, id TEXT, body TEXT,
    PRIMARY KEY (thread, id));

CREATE TABLE rejections (
    n INTEGER PRIMARY KEY AUTOINCREMENT, heard INTEGER, place TEXT, reason TEXT, excerpt TEXT);

-- Those not yet delivered. They outlast a rebuild.
CREATE TABLE alerts (
    n INTEGER PRIMARY KEY AUTOINCREMENT, feed TEXT, id TEXT, as_of INTEGER, heard INTEGER,
    tries INTEGER DEFAULT 0, due INTEGER DEFAULT 0, body TEXT);
CREATE INDEX alerts_by_thread ON alerts (id, feed);
