# An online rewrite gets every change: those made while it builds an index, and those of a
# transaction that wrote before it began, or before a round, and names no block when it commits.
setup
{
  CREATE FUNCTION gate(id int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS $$
  BEGIN
    IF current_setting('application_name') ~ 'rewriter' THEN
      PERFORM pg_advisory_xact_lock_shared(20);
    END IF;
    RETURN id;
  END $$;
  CREATE TABLE t (id int PRIMARY KEY, k int, doc text, span int4range) USING heap;
  ALTER TABLE t ALTER doc SET STORAGE EXTERNAL;
  INSERT INTO t SELECT i, i, repeat('d', i % 100 / 99 * 5000), int4range(i, i + 1) FROM generate_series(1, 2000) i;
  CREATE INDEX by_k ON t (gate(k));
  CREATE INDEX ON t USING brin (k);
  CREATE TABLE twin USING heap AS TABLE t;
  CREATE PROCEDURE change(sql text) LANGUAGE plpgsql AS $$
  BEGIN
    EXECUTE format(sql, 't');
    EXECUTE format(sql, 'twin');
  END $$;
}
teardown { DROP TABLE t, twin; DROP ROUTINE gate, change; }

session early
step e_write  { BEGIN;
                CALL change('UPDATE %s SET k = -k WHERE id BETWEEN 190 AND 200');
                CALL change('DELETE FROM %s WHERE id = 799');
                SAVEPOINT s; CALL change('DELETE FROM %s WHERE id = 1200'); ROLLBACK TO s; }
step e_commit { COMMIT; }
step e_abort  { ROLLBACK; }

session other
step zheap    { ALTER TABLE t SET ACCESS METHOD zheap; }
step exclude  { ALTER TABLE t ADD EXCLUDE USING gist (span WITH &&); }
step close    { SELECT pg_advisory_lock(20); }
step write    { CALL change('UPDATE %s SET id = -1 WHERE id = 1900');
                CALL change('UPDATE %s SET id = 1900 WHERE id = 1');
                CALL change('UPDATE %s SET k = k + 5000, span = int4range(-id - 1, -id) WHERE id BETWEEN 1490 AND 1510');
                CALL change('UPDATE %s SET doc = repeat(''e'', 4000) WHERE id IN (1598, 1599)');
                CALL change('DELETE FROM %s WHERE id BETWEEN 1690 AND 1700');
                CALL change('INSERT INTO %s SELECT i, i FROM generate_series(3000, 3500) i'); }
step open     { SELECT pg_advisory_unlock(20); }
step compare  { SET enable_seqscan = off; SET jit = off;
                SELECT (SELECT count(*) FROM (TABLE t EXCEPT ALL TABLE twin) d) AS extra,
                       (SELECT count(*) FROM (TABLE twin EXCEPT ALL TABLE t) d) AS missing,
                       (SELECT sum(id) FROM t WHERE id > -9) = sum(id) AS by_id,
                       (SELECT sum(id) FROM t WHERE gate(k) > -999) = sum(id) AS by_k,
                       (SELECT sum(id) FROM t WHERE k > 5000) = sum(id) FILTER (WHERE k > 5000) AS by_brin,
                       (SELECT sum(id) FROM t WHERE span && '(,)') = sum(id) FILTER (WHERE span IS NOT NULL) AS by_span
                FROM twin; }

session rewriter
setup         { SET client_min_messages = warning; SET application_name = rewriter; }
step to_zheap { CALL zheap.rewrite('t', 'zheap'); }
step to_heap  { CALL zheap.rewrite('t', 'heap'); }
step shrink   { CALL zheap.rewrite('t'); }
step sort     { CALL zheap.rewrite('t', order_by => 'by_k'); }

permutation e_write close to_zheap write open e_commit compare
permutation zheap e_write close shrink write open e_commit compare
permutation zheap e_write close sort write open e_abort compare
permutation zheap e_write close to_heap write open e_commit compare
permutation zheap exclude e_write close shrink write open e_commit compare
