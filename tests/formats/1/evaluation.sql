BEGIN TRANSACTION;
CREATE TABLE arms (place INTEGER PRIMARY KEY, key TEXT NOT NULL, body TEXT NOT NULL);
INSERT INTO "arms" VALUES(0,'54584168cb953d872719b59b7f310ea1','{"name":"direct","technique":"direct","models":["compat:stub@http://127.0.0.1:33833/v1"],"effort":"medium","budget":{"max_cost":null,"max_tokens":null,"max_calls":null,"max_time":null}}');
INSERT INTO "arms" VALUES(1,'5d485ebea0ea9b174bff409c01443fc5','{"name":"vote:samples=3","technique":"vote:samples=3","models":["compat:stub@http://127.0.0.1:33833/v1"],"effort":"medium","budget":{"max_cost":null,"max_tokens":null,"max_calls":null,"max_time":null}}');
CREATE TABLE problems (
        place INTEGER PRIMARY KEY, key TEXT NOT NULL, copy INTEGER NOT NULL, body TEXT NOT NULL,
        UNIQUE (key, copy)
    );
INSERT INTO "problems" VALUES(0,'770766963e38d21c4c103ba0db6d09a4',0,'{"id":"1","question":"What is 1 plus 1?","answers":["2"]}');
INSERT INTO "problems" VALUES(1,'7de3f20b2b368aee6ed15f53cdcbf773',0,'{"id":"2","question":"What is 2 plus 2?","answers":["4"]}');
CREATE TABLE trials (
        id INTEGER PRIMARY KEY, problem TEXT NOT NULL, copy INTEGER NOT NULL, arm TEXT NOT NULL,
        run TEXT, outcome TEXT, graded_by TEXT, correct INTEGER,
        calls INTEGER NOT NULL DEFAULT 0, input_tokens INTEGER NOT NULL DEFAULT 0,
        output_tokens INTEGER NOT NULL DEFAULT 0, cost_usd REAL NOT NULL DEFAULT 0,
        unpriced INTEGER NOT NULL DEFAULT 0, UNIQUE (problem, copy, arm)
    );
INSERT INTO "trials" VALUES(1,'770766963e38d21c4c103ba0db6d09a4',0,'54584168cb953d872719b59b7f310ea1','20261225-120521-415230de1','{"task":"custom","technique":"direct","given":"2","stop_reason":"finished","usage":{"calls":1,"input_tokens":82,"output_tokens":2,"cost_usd":null},"seconds":0.261}','["2"]',1,1,82,2,0.0,1);
INSERT INTO "trials" VALUES(2,'7de3f20b2b368aee6ed15f53cdcbf773',0,'54584168cb953d872719b59b7f310ea1','20261225-120521-505a01be7','{"task":"custom","technique":"direct","given":"5","stop_reason":"finished","usage":{"calls":1,"input_tokens":82,"output_tokens":2,"cost_usd":null},"seconds":0.163}','["4"]',0,1,82,2,0.0,1);
INSERT INTO "trials" VALUES(3,'770766963e38d21c4c103ba0db6d09a4',0,'5d485ebea0ea9b174bff409c01443fc5','20261225-120521-4636fa388','{"task":"custom","technique":"vote","given":"2","stop_reason":"finished","usage":{"calls":2,"input_tokens":234,"output_tokens":4,"cost_usd":null},"seconds":0.188}','["2"]',1,2,234,4,0.0,2);
INSERT INTO "trials" VALUES(4,'7de3f20b2b368aee6ed15f53cdcbf773',0,'5d485ebea0ea9b174bff409c01443fc5','20261225-120521-567725703','{"task":"custom","technique":"vote","given":"4","stop_reason":"finished","usage":{"calls":2,"input_tokens":234,"output_tokens":4,"cost_usd":null},"seconds":0.091}','["4"]',1,2,234,4,0.0,2);
COMMIT;
PRAGMA user_version = 1;
