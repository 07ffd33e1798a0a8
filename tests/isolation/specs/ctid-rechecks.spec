# After a wait, a statement sees the row's true ctid in ranges, outputs and stored values.
setup
{
  CREATE TABLE job (id int, n int, seen tid) PARTITION BY RANGE (id);
  CREATE TABLE job_all PARTITION OF job DEFAULT;
  INSERT INTO job SELECT id, 0 FROM generate_series(1, 3) id;
}
teardown { DROP TABLE job; }

session a
setup         { BEGIN; }
step a_update { UPDATE job SET n = n + 1 WHERE id = 2; }
step a_commit { COMMIT; }

session b
step b_range    { UPDATE job SET n = n + 10 WHERE ctid BETWEEN '(0,1)' AND '(0,200)'; }
step b_filter   { SET LOCAL enable_tidscan = off; DELETE FROM job WHERE ctid < '(0,200)' AND id > 1; }
step b_store    { UPDATE job SET seen = ctid WHERE id = 2; }
step b_lock     { SELECT id, ctid < '(0,200)' AS plain FROM job WHERE id = 2 FOR UPDATE; }
step b_both     { WITH picked AS (SELECT ctid FROM job WHERE id = 2 FOR UPDATE)
                  SELECT ctid < '(0,200)' AS plain, (SELECT id FROM job WHERE ctid = '(0,1)') FROM picked; }
step b_equal    { SET LOCAL enable_tidscan = off; UPDATE job SET seen = ctid WHERE ctid IN ('(0,1)', '(0,2)'); }
step b_join     { SET LOCAL enable_tidscan = off; SET LOCAL enable_nestloop = off;
                  UPDATE job SET n = n + 10 FROM (SELECT ctid FROM job LIMIT 2) first WHERE job.ctid = first.ctid; }
step b_in_with  { SET LOCAL enable_tidscan = off; WITH unread AS (DELETE FROM job WHERE ctid = '(0,2)') SELECT 1 AS one; }
step b_others   { UPDATE job SET n = n + 10 WHERE ctid <> '(0,1)'; }
step b_show     { SELECT id, n, seen < '(0,200)' AS plain FROM job ORDER BY id; }

permutation a_update b_range a_commit b_show
permutation a_update b_filter a_commit b_show
permutation a_update b_store a_commit b_show
permutation a_update b_lock a_commit
permutation a_update b_both a_commit
permutation a_update b_equal a_commit b_show
permutation a_update b_join a_commit b_show
permutation a_update b_in_with a_commit b_show
permutation a_update b_others a_commit b_show
