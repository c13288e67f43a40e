BEGIN TRANSACTION;
CREATE TABLE arms (place INTEGER PRIMARY KEY, key TEXT NOT NULL, body TEXT NOT NULL);
INSERT INTO "arms" VALUES(0,'dee16addbdcba4c8b513ddb5ca641328','{"name":"direct","technique":"direct","models":["compat:stub@http://127.0.0.1:35917/v1"],"effort":"medium","budget":{"max_cost":null,"max_tokens":null,"max_calls":null,"max_time":null}}');
CREATE TABLE grader (spec TEXT NOT NULL);
INSERT INTO "grader" VALUES('compat:stub@http://127.0.0.1:39795/v1');
CREATE TABLE gradings (
        id INTEGER PRIMARY KEY, trial INTEGER NOT NULL, grader TEXT NOT NULL,
        answers TEXT NOT NULL, run TEXT, grade TEXT,
        calls INTEGER NOT NULL DEFAULT 0, input_tokens INTEGER NOT NULL DEFAULT 0,
        output_tokens INTEGER NOT NULL DEFAULT 0, cached_tokens INTEGER NOT NULL DEFAULT 0,
        reasoning_tokens INTEGER NOT NULL DEFAULT 0, cost_usd REAL NOT NULL DEFAULT 0,
        unpriced INTEGER NOT NULL DEFAULT 0, estimated INTEGER NOT NULL DEFAULT 0,
        UNIQUE (trial, grader, answers)
    );
INSERT INTO "gradings" VALUES(1,1,'compat:stub@http://127.0.0.1:39795/v1','["Rayleigh scattering"]','20261230-062422-6273865ff','{"right":true,"model":"compat:stub@http://127.0.0.1:39795/v1","reason":"I compared them."}',1,300,8,0,0,0.0,1,0);
INSERT INTO "gradings" VALUES(2,2,'compat:stub@http://127.0.0.1:39795/v1','["Paris"]','20261230-062422-82474fe04','{"model":"compat:stub@http://127.0.0.1:39795/v1","reason":"I compared them."}',1,284,8,0,0,0.0,1,0);
CREATE TABLE problems (
        place INTEGER PRIMARY KEY, key TEXT NOT NULL, copy INTEGER NOT NULL, body TEXT NOT NULL,
        UNIQUE (key, copy)
    );
INSERT INTO "problems" VALUES(0,'f96e119cd1bb5dcb6dd40dba0fc8cd06',0,'{"id":"1","question":"Sum?","answers":["4"]}');
INSERT INTO "problems" VALUES(1,'c771c712902e3ea0fd89ee2cb6d32055',0,'{"id":"2","question":"Product?","answers":["6"]}');
INSERT INTO "problems" VALUES(2,'1a970ca6acf1c3e482a12c451f13cdc3',0,'{"id":"3","question":"Sky?","answers":["Rayleigh scattering"]}');
INSERT INTO "problems" VALUES(3,'6a88849ef6e40201cccd1b014d3c07d1',0,'{"id":"4","question":"Capital?","answers":["Paris"]}');
CREATE TABLE trials (
        id INTEGER PRIMARY KEY, problem TEXT NOT NULL, copy INTEGER NOT NULL, arm TEXT NOT NULL,
        run TEXT, outcome TEXT, graded_by TEXT, correct INTEGER,
        calls INTEGER NOT NULL DEFAULT 0, input_tokens INTEGER NOT NULL DEFAULT 0,
        output_tokens INTEGER NOT NULL DEFAULT 0, cost_usd REAL NOT NULL DEFAULT 0,
        unpriced INTEGER NOT NULL DEFAULT 0, cached_tokens INTEGER NOT NULL DEFAULT 0, reasoning_tokens INTEGER NOT NULL DEFAULT 0, estimated INTEGER NOT NULL DEFAULT 0, UNIQUE (problem, copy, arm)
    );
INSERT INTO "trials" VALUES(1,'1a970ca6acf1c3e482a12c451f13cdc3',0,'dee16addbdcba4c8b513ddb5ca641328','20261230-062421-73709a0be','{"task":"custom","technique":"direct","given":"That is why it looks blue to us.","stop_reason":"finished","usage":{"calls":1,"input_tokens":79,"output_tokens":15,"cost_usd":null},"seconds":0.78}','["Rayleigh scattering"]',NULL,1,79,15,0.0,1,0,0,0);
INSERT INTO "trials" VALUES(2,'6a88849ef6e40201cccd1b014d3c07d1',0,'dee16addbdcba4c8b513ddb5ca641328','20261230-062421-814ce8965','{"task":"custom","technique":"direct","given":"Lyon","stop_reason":"finished","usage":{"calls":1,"input_tokens":80,"output_tokens":3,"cost_usd":null},"seconds":0.89}','["Paris"]',NULL,1,80,3,0.0,1,0,0,0);
INSERT INTO "trials" VALUES(3,'c771c712902e3ea0fd89ee2cb6d32055',0,'dee16addbdcba4c8b513ddb5ca641328','20261230-062421-646fc2892','{"task":"custom","technique":"direct","given":"7","stop_reason":"finished","usage":{"calls":1,"input_tokens":80,"output_tokens":2,"cost_usd":null},"seconds":0.794}','["6"]',0,1,80,2,0.0,1,0,0,0);
INSERT INTO "trials" VALUES(4,'f96e119cd1bb5dcb6dd40dba0fc8cd06',0,'dee16addbdcba4c8b513ddb5ca641328','20261230-062421-551a8a61e','{"task":"custom","technique":"direct","given":"4","stop_reason":"finished","usage":{"calls":1,"input_tokens":79,"output_tokens":2,"cost_usd":null},"seconds":0.573}','["4"]',1,1,79,2,0.0,1,0,0,0);
COMMIT;
PRAGMA user_version = 3;
