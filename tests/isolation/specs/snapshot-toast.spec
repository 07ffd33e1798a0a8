# An old snapshot's out-of-line values outlive their replacement and VACUUM.
setup
{
  CREATE TABLE t (id int PRIMARY KEY, v int, body text);
  ALTER TABLE t ALTER body SET STORAGE EXTERNAL;
  INSERT INTO t VALUES (1, 0, repeat('a', 20000));
  CREATE VIEW brief AS SELECT id, v, length(body), substr(body, 15000, 3), left(md5(body), 8) AS md5 FROM t;
}
teardown { DROP VIEW brief; DROP TABLE t; }

session reader
step hold    { BEGIN ISOLATION LEVEL REPEATABLE READ; DO $$ BEGIN PERFORM 1; END $$; }
step read    { TABLE brief; }
step bump    { UPDATE t SET v = v + 1; }
step append  { UPDATE t SET body = body || 'tail'; }
step release { COMMIT; }

session writer
step begin    { BEGIN; }
step replace  { UPDATE t SET body = repeat('b', 30000); }
step inline   { UPDATE t SET body = 'short'; }
step delete   { DELETE FROM t; }
step commit   { COMMIT; }
step rollback { ROLLBACK; }
step discard  { DO $$ BEGIN PERFORM zheap.discard_undo(); END $$; }
step vacuum   { VACUUM (TRUNCATE off) t; }

permutation hold replace discard vacuum read release read
permutation hold inline replace delete discard vacuum read release read
permutation begin replace read rollback discard vacuum read
# A waiting update carries over the value that the other one left.
permutation begin replace bump commit discard vacuum read
permutation begin replace bump rollback discard vacuum read
permutation begin replace append commit discard vacuum read
permutation begin delete append rollback discard vacuum read
