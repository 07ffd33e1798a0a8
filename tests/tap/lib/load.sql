-- A pgbench script that makes one random change to both twins. The advisory lock keeps them
-- equal, and leaves many writers on each page.
\set k random_exponential(1, 1200, 3)
\set n random(0, 99)
\set action random(1, 12)
\set ending random(1, 10)
BEGIN;
SELECT pg_advisory_xact_lock(:k);
UPDATE load_zheap SET v = v + 1 WHERE k = :k;
UPDATE load_heap SET v = v + 1 WHERE k = :k;
SAVEPOINT s;
\if :action <= 2
  UPDATE load_zheap SET pad = repeat('w', :n * :action) WHERE k = :k;
  UPDATE load_heap SET pad = repeat('w', :n * :action) WHERE k = :k;
\elif :action = 3
  UPDATE load_zheap SET pad = repeat('t', :n * 80) WHERE k = :k;
  UPDATE load_heap SET pad = repeat('t', :n * 80) WHERE k = :k;
\elif :action = 4
  UPDATE load_zheap SET g = :n WHERE k = :k;
  UPDATE load_heap SET g = :n WHERE k = :k;
\elif :action <= 6
  DELETE FROM load_zheap WHERE k IN (:k, -:k);
  DELETE FROM load_heap WHERE k IN (:k, -:k);
\elif :action <= 9
  INSERT INTO load_zheap VALUES (:k, :n, 0, 'new') ON CONFLICT (k) DO UPDATE SET pad = NULL;
  INSERT INTO load_heap VALUES (:k, :n, 0, 'new') ON CONFLICT (k) DO UPDATE SET pad = NULL;
\elif :action = 10
  DELETE FROM load_zheap WHERE k = -:k;
  DELETE FROM load_heap WHERE k = -:k;
  UPDATE load_zheap SET k = -k WHERE k = :k;
  UPDATE load_heap SET k = -k WHERE k = :k;
\else
  SELECT FROM load_zheap WHERE k BETWEEN :k AND :k + 3 FOR KEY SHARE SKIP LOCKED;
\endif
\sleep 1 ms
\if :ending = 1
  ROLLBACK;
\elif :ending = 2
  ROLLBACK TO s;
  COMMIT;
\else
  COMMIT;
\endif
