"""The store's format. Migrations are only ever appended, and the schema version is how many have run."""

MIGRATIONS = (
    """
    CREATE TABLE conversations (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        tip INTEGER NOT NULL,          -- its newest step
        forked_from INTEGER,           -- the conversation that it branched off
        wire TEXT NOT NULL,
        label TEXT NOT NULL,           -- the client's session id, for people to read
        title TEXT NOT NULL            -- the user's latest request when it began
    );
    CREATE TABLE steps (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        parent INTEGER,
        conversation INTEGER NOT NULL,
        key INTEGER NOT NULL,          -- names the client's history at this step
        at REAL NOT NULL,
        first_text INTEGER NOT NULL,   -- the texts that this step wrote
        last_text INTEGER NOT NULL,
        edit TEXT NOT NULL,            -- '', 'fold', 'valve' or 'revision'
        size INTEGER NOT NULL,         -- estimated tokens of the request after it
        unfolded INTEGER NOT NULL,     -- and of the client's request as it came
        delta BLOB NOT NULL
    );
    CREATE INDEX steps_by_key ON steps (key);
    CREATE TABLE texts (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        base INTEGER,                  -- the text that this one is compressed against
        data BLOB NOT NULL
    );
    CREATE TABLE replies (
        id INTEGER PRIMARY KEY,
        step INTEGER NOT NULL,         -- where the conversation stood when the reply was complete
        asked INTEGER NOT NULL,        -- the step whose view was sent
        at REAL NOT NULL,              -- when it was sent
        model TEXT NOT NULL,
        new_key INTEGER NOT NULL,      -- the credentials differed from those of the request before
        ttl INTEGER NOT NULL,          -- the cache lifetime asked for, in seconds, or 0
        input INTEGER NOT NULL,
        read INTEGER NOT NULL,
        written INTEGER NOT NULL,
        output INTEGER NOT NULL,
        born INTEGER NOT NULL,
        scale INTEGER NOT NULL,
        hidden INTEGER NOT NULL,       -- another round followed it
        voucher INTEGER NOT NULL,      -- these two recognise the client's echo of the reply so far
        gist INTEGER NOT NULL,
        record BLOB                    -- what to send in the echo's place, if it differs
    );
    CREATE INDEX replies_by_step ON replies (step);
    CREATE TABLE kits (id INTEGER PRIMARY KEY, data BLOB NOT NULL UNIQUE);
    CREATE TABLE models (name TEXT PRIMARY KEY, window INTEGER NOT NULL, binding INTEGER NOT NULL);
    """,
)
