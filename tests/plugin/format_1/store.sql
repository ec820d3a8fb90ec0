BEGIN TRANSACTION;
CREATE TABLE conductance (
    fingerprint TEXT, route TEXT, task_id TEXT, chain TEXT, value REAL NOT NULL,
    PRIMARY KEY (fingerprint, route, task_id, chain));
INSERT INTO "conductance" VALUES('2270c20f99f3f1be','echo','task_f5eb7d2515de593a','organ_only',-0.2);
INSERT INTO "conductance" VALUES('2270c20f99f3f1be','echo','task_f5eb7d2515de593a','organ_repair',0.2);
COMMIT;
PRAGMA user_version = 1;
