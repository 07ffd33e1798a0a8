-- An upsert that reaches one row twice fails with 21000 at every isolation level, each of which
-- looks at the conflicting row in its own way.
\set VERBOSITY sqlstate
CREATE TABLE tally (id int PRIMARY KEY, hits int);
INSERT INTO tally VALUES (1, 0);
PREPARE twice(int) AS INSERT INTO tally VALUES ($1, 1), ($1, 2) ON CONFLICT (id) DO UPDATE SET hits = excluded.hits;
SET default_transaction_isolation = 'read committed';
EXECUTE twice(1);
EXECUTE twice(2);
SET default_transaction_isolation = 'repeatable read';
EXECUTE twice(1);
EXECUTE twice(2);
SET default_transaction_isolation = 'serializable';
EXECUTE twice(1);
EXECUTE twice(2);
SELECT * FROM tally;
DROP TABLE tally;
