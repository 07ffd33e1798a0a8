# After a wait, READ COMMITTED rechecks the newest version, wherever it now lies.
setup
{
  CREATE TABLE t (id int PRIMARY KEY, k int, v int, pad text);
  -- The page is nearly full, so a row that grows must leave it.
  INSERT INTO t SELECT n, 0, 0, repeat('p', CASE n WHEN 1 THEN 10 ELSE 1900 END) FROM generate_series(1, 5) n;
}
teardown { DROP TABLE t; }

session a
setup         { BEGIN; }
step in_place { UPDATE t SET v = v + 1, k = 7 WHERE id = 1; }
step spoil    { UPDATE t SET v = 500 WHERE id = 1; }
step grow     { UPDATE t SET v = v + 1, pad = repeat('g', 1900) WHERE id = 1; }
step rekey    { UPDATE t SET id = 0 WHERE id = 1; }
step delete   { DELETE FROM t WHERE id = 1; }
step reinsert { INSERT INTO t VALUES (1, 0, 50); }
step commit   { COMMIT; }
step rollback { ROLLBACK; }

session b
step b_update { UPDATE t SET v = v + 10 WHERE id <= 1 AND v < 100 RETURNING id, k, v, length(pad); }
step b_delete { DELETE FROM t WHERE id <= 1 AND v < 100 RETURNING id, k, v, length(pad); }
step b_lock   { SELECT id, k, v, length(pad) FROM t WHERE id <= 1 AND v < 100 FOR SHARE; }
step b_merge  { MERGE INTO t USING (VALUES (1)) s (id) ON t.id = s.id
                WHEN MATCHED AND v < 100 THEN UPDATE SET v = v + 10 WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES (1, -1, -1); }
step b_late   { UPDATE t SET v = v + 10 WHERE id = 1 AND (SELECT true FROM t WHERE id = 2 FOR UPDATE) RETURNING id, k, v, length(pad); }
step b_read   { SELECT id, k, v, length(pad) FROM t WHERE id <= 1 ORDER BY id; }

session gate
step close { BEGIN; UPDATE t SET v = 1 WHERE id = 2; }
step open  { COMMIT; }

session other
step again { UPDATE t SET v = v * 2 WHERE id = 1; }

permutation in_place b_update commit
permutation in_place b_delete commit
permutation in_place b_lock commit
permutation in_place grow in_place b_update commit
permutation in_place grow in_place b_delete commit
permutation in_place grow in_place b_lock commit
permutation grow rekey b_update commit
permutation grow rekey b_delete commit
permutation grow rekey b_lock commit
permutation spoil b_update commit
permutation spoil b_delete commit
permutation spoil b_lock commit
permutation in_place delete b_update commit
permutation in_place delete b_delete commit
permutation in_place delete b_lock commit
permutation delete reinsert b_update commit
permutation delete reinsert b_delete commit
permutation delete reinsert b_lock commit
permutation in_place b_merge commit b_read
permutation grow b_merge commit b_read
permutation spoil b_merge commit b_read
permutation rekey b_merge commit b_read
permutation delete b_merge commit b_read
# Nothing of the aborted version leaks into the new one.
permutation in_place b_update rollback
permutation in_place b_delete rollback
permutation grow rekey b_update rollback
permutation grow rekey b_delete rollback
permutation delete b_update rollback
permutation delete b_delete rollback
# Several transactions have changed the row by the time the statement reaches it, one of them still open.
permutation close b_late again in_place grow commit again open
permutation close b_late again grow open commit b_read
permutation close b_late again in_place open rollback b_read
