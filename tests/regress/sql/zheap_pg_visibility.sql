-- pg_visibility's checks would take zheap's rows for heap tuples, and set hint bits in their values.
CREATE EXTENSION pg_visibility;
CREATE TABLE ledger USING zheap AS SELECT n::int8 AS id, n % 100::int8 AS a, n::int8 AS b, 0::int8 AS c FROM generate_series(1, 1000) n;
CREATE TABLE ledger_heap USING heap AS TABLE ledger;
VACUUM FREEZE ledger, ledger_heap;
SELECT count(*) FROM pg_check_visible('ledger');
SELECT count(*) FROM pg_check_frozen('ledger');
SELECT count(*) FROM pg_check_visible('ledger_heap');
SELECT count(*) FROM pg_check_frozen('ledger_heap');
SELECT count(*) FROM pg_visibility('ledger');
TABLE ledger EXCEPT TABLE ledger_heap;
DROP TABLE ledger, ledger_heap;
DROP EXTENSION pg_visibility;
