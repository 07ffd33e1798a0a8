-- Guards against: persistent error or duplicates; unique keys are loaded again after a rollback
\set VERBOSITY sqlstate
CREATE TABLE ticket (serial_no int PRIMARY KEY, batch int);
BEGIN;
SAVEPOINT first_print;
INSERT INTO ticket SELECT n, 1 FROM generate_series(1, 3000) n;
ROLLBACK TO first_print;
-- other keys now take whatever row addresses the rollback gave up
INSERT INTO ticket SELECT n, 2 FROM generate_series(5001, 5500) n;
INSERT INTO ticket SELECT n, 3 FROM generate_series(1, 2000) n;
COMMIT;
-- must fail (23505)
COPY ticket FROM stdin;
9000	4
1500	4
\.
SET enable_seqscan = off;
SET enable_bitmapscan = off;
SELECT batch, count(*), sum(serial_no) FROM ticket WHERE serial_no <= 3000 GROUP BY 1 ORDER BY 1;
SELECT count(*) FROM ticket WHERE serial_no > 5500;
RESET enable_seqscan;
RESET enable_bitmapscan;
SELECT batch, count(*) FROM ticket GROUP BY 1 ORDER BY 1;
DROP TABLE ticket;
