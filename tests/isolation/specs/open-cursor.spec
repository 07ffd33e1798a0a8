# A scan that stands in the middle of a page is not disturbed when others rearrange it.
setup
{
  CREATE TABLE t (id int PRIMARY KEY, pad text) WITH (autovacuum_enabled = off);
  INSERT INTO t SELECT n, repeat(chr(96 + n), 1000) FROM generate_series(1, 10) n;
}
teardown { DROP TABLE t; }

session reader
setup       { BEGIN; SET LOCAL enable_sort = off; }
step seq    { DECLARE c SCROLL CURSOR FOR SELECT id, left(pad, 2), length(pad) FROM t; FETCH 2 FROM c; }
step index  { DECLARE c SCROLL CURSOR FOR SELECT id, left(pad, 2), length(pad) FROM t ORDER BY id; FETCH 2 FROM c; }
step rest   { FETCH ALL FROM c; }
step back   { FETCH ABSOLUTE 1 FROM c; }
teardown    { COMMIT; }

session writer
step begin    { BEGIN; }
step shuffle  { UPDATE t SET pad = 'x' WHERE id % 2 = 1; DELETE FROM t WHERE id = 4; }
step fill     { UPDATE t SET pad = repeat('y', 1700) WHERE id % 2 = 0; INSERT INTO t VALUES (0, repeat('z', 900)); }
step rollback { ROLLBACK; }
step discard  { DO $$ BEGIN PERFORM zheap.discard_undo(); END $$; }
step vacuum   { VACUUM (TRUNCATE off) t; }

permutation seq shuffle discard vacuum fill rest back
permutation index shuffle discard vacuum fill rest back
permutation begin shuffle fill seq rollback discard vacuum rest back
permutation begin shuffle fill index rollback discard vacuum rest back
