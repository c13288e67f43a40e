"""The tables of an evaluation's store, as the steps that built them. Append only."""

MIGRATIONS = (
    """
    CREATE TABLE problems (
        place INTEGER PRIMARY KEY, key TEXT NOT NULL, copy INTEGER NOT NULL, body TEXT NOT NULL,
        UNIQUE (key, copy)
    );
    CREATE TABLE arms (place INTEGER PRIMARY KEY, key TEXT NOT NULL, body TEXT NOT NULL);
    CREATE TABLE trials (
        id INTEGER PRIMARY KEY, problem TEXT NOT NULL, copy INTEGER NOT NULL, arm TEXT NOT NULL,
        run TEXT, outcome TEXT, graded_by TEXT, correct INTEGER,
        calls INTEGER NOT NULL DEFAULT 0, input_tokens INTEGER NOT NULL DEFAULT 0,
        output_tokens INTEGER NOT NULL DEFAULT 0, cost_usd REAL NOT NULL DEFAULT 0,
        unpriced INTEGER NOT NULL DEFAULT 0, UNIQUE (problem, copy, arm)
    );
    """,
    """
    ALTER TABLE trials ADD cached_tokens INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE trials ADD reasoning_tokens INTEGER NOT NULL DEFAULT 0;
    """,
    # Earlier releases did not note a lost call, but it left a trial more calls than its outcome.
    # They also stored "wrong" where code cannot tell, so every trial is graded again.
    """
    ALTER TABLE trials ADD estimated INTEGER NOT NULL DEFAULT 0;
    UPDATE trials SET graded_by = NULL, estimated = (
        calls > ifnull(json_extract(outcome, '$.usage.calls'), 0)
        OR json_extract(outcome, '$.usage.estimated') IS 1
    );
    CREATE TABLE grader (spec TEXT NOT NULL);
    CREATE TABLE gradings (
        id INTEGER PRIMARY KEY, trial INTEGER NOT NULL, grader TEXT NOT NULL,
        answers TEXT NOT NULL, run TEXT, grade TEXT,
        calls INTEGER NOT NULL DEFAULT 0, input_tokens INTEGER NOT NULL DEFAULT 0,
        output_tokens INTEGER NOT NULL DEFAULT 0, cached_tokens INTEGER NOT NULL DEFAULT 0,
        reasoning_tokens INTEGER NOT NULL DEFAULT 0, cost_usd REAL NOT NULL DEFAULT 0,
        unpriced INTEGER NOT NULL DEFAULT 0, estimated INTEGER NOT NULL DEFAULT 0,
        UNIQUE (trial, grader, answers)
    );
    """,
)
