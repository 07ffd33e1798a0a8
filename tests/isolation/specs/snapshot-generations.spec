# Snapshots of different ages each see their own state of a page whose slots have changed hands many times.
setup
{
  CREATE TABLE t (id int PRIMARY KEY, v text);
  INSERT INTO t VALUES (1, ''), (2, ''), (3, '');
  CREATE PROCEDURE churn() LANGUAGE plpgsql AS $$
    BEGIN
      FOR i IN 1..12 LOOP
        UPDATE t SET v = v || chr(96 + i) WHERE id = 1 + i % 2;
        IF i % 3 = 0 THEN ROLLBACK; ELSE COMMIT; END IF;
      END LOOP;
    END $$;
}
teardown { DROP TABLE t; DROP PROCEDURE churn; }

session a
step a_hold   { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT array_agg(v ORDER BY id) FROM t; }
step a_read   { SELECT array_agg(v ORDER BY id) FROM t; }
step a_write  { UPDATE t SET v = v || 'A' WHERE id = 3; }
step a_commit { COMMIT; }

session b
step b_hold   { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT array_agg(v ORDER BY id) FROM t; }
step b_read   { SELECT array_agg(v ORDER BY id) FROM t; }
step b_commit { COMMIT; }

session slow
step s_write  { BEGIN; UPDATE t SET v = v || 'S' WHERE id = 3; }
step s_late   { UPDATE t SET v = v || 'L' WHERE id = 1; }
step s_commit { COMMIT; }

session w
step churn   { CALL churn(); }
step discard  { DO $$ BEGIN PERFORM zheap.discard_undo(); END $$; }

permutation a_hold churn b_hold churn discard a_read b_read a_commit discard churn b_read b_commit a_read
# Commit order differs from the order of transaction ids.
permutation s_write churn a_hold s_late s_commit b_hold churn discard a_read b_read b_commit a_commit
# A reader's own change lies over others that it cannot see, and may be in a slot that they held.
permutation a_hold churn a_write a_read churn a_write a_read b_hold a_commit churn b_read b_commit b_read
