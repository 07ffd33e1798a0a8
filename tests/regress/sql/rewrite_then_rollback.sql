-- Guards against: crash; undo is applied after the table's storage was replaced
\set VERBOSITY sqlstate
CREATE TABLE meter (id int PRIMARY KEY, reading int);
INSERT INTO meter SELECT n, n * 3 FROM generate_series(1, 600) n;
BEGIN;
UPDATE meter SET reading = 0;
ALTER TABLE meter ALTER reading TYPE numeric;
UPDATE meter SET reading = 0.5;
ROLLBACK;
SELECT count(*), sum(reading) FROM meter;
BEGIN;
UPDATE meter SET reading = reading + 1;
SAVEPOINT wipe;
DELETE FROM meter WHERE id > 300;
TRUNCATE meter;
INSERT INTO meter VALUES (1, -1);
ROLLBACK TO wipe;
COMMIT;
SELECT count(*), sum(reading) FROM meter;
BEGIN;
UPDATE meter SET reading = 7;
DROP TABLE meter;
ROLLBACK;
ALTER TABLE meter ALTER reading TYPE text;
SELECT * FROM meter WHERE id IN (1, 300, 600) ORDER BY id;
DROP TABLE meter;
