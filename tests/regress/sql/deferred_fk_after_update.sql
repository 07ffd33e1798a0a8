-- Guards against: missing error or crash; a deferred foreign key check is lost when the new row is updated again
\set VERBOSITY sqlstate
CREATE TABLE depot (id int PRIMARY KEY);
CREATE TABLE van (plate text PRIMARY KEY, depot int REFERENCES depot INITIALLY DEFERRED, km int);
INSERT INTO depot VALUES (1);
INSERT INTO van VALUES ('K1', 1, 0);
UPDATE van SET km = 5;
BEGIN;
INSERT INTO van VALUES ('K2', 404, 0);
UPDATE van SET km = 1 WHERE plate = 'K2';
-- must fail (23503)
COMMIT;
BEGIN;
UPDATE van SET depot = 404;
UPDATE van SET km = 6;
-- must fail (23503)
COMMIT;
-- a reference repaired before commit is legal
BEGIN;
INSERT INTO van VALUES ('K3', 404, 0);
UPDATE van SET depot = 1 WHERE plate = 'K3';
COMMIT;
SELECT * FROM van ORDER BY plate;
DROP TABLE van, depot;
