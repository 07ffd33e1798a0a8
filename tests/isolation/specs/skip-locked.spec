# A job queue on SKIP LOCKED hands each job to one worker; NOWAIT and lock_timeout give up.
setup
{
  CREATE TABLE job (id int PRIMARY KEY, owner text);
  INSERT INTO job SELECT generate_series(1, 4);
  CREATE FUNCTION claim(who text) RETURNS int LANGUAGE sql AS $$
    UPDATE job SET owner = who WHERE id = (SELECT id FROM job WHERE owner IS NULL ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED) RETURNING id $$;
}
teardown { DROP TABLE job; DROP FUNCTION claim; }

session a
setup           { BEGIN; }
step a_claim    { SELECT claim('a'); }
step a_pop      { DELETE FROM job WHERE id = (SELECT id FROM job ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED) RETURNING id; }
step a_commit   { COMMIT; }
step a_rollback { ROLLBACK; }

session b
setup          { BEGIN; }
step b_claim   { SELECT claim('b'); }
step b_open    { DECLARE c CURSOR FOR SELECT * FROM job WHERE owner IS NULL ORDER BY id FOR UPDATE SKIP LOCKED; }
step b_fetch   { FETCH ALL FROM c; }
step b_nowait  { SELECT * FROM job ORDER BY id FOR UPDATE NOWAIT; }
step b_timeout { SET LOCAL lock_timeout = 20; UPDATE job SET owner = 'b' WHERE id = 1; }
step b_commit  { COMMIT; }

session c
step c_index { CREATE INDEX ON job (owner); }
step c_claim { SELECT claim('c'); }
step c_read  { SELECT * FROM job ORDER BY id; }

permutation a_claim b_claim a_claim c_claim c_claim a_rollback b_claim b_commit c_read
permutation c_index a_claim b_claim a_pop c_claim a_commit b_claim b_commit c_read
# The snapshot is older than the claims: one has committed, one is open.
permutation b_open c_claim a_claim b_fetch a_commit b_commit
permutation c_index b_open c_claim a_claim b_fetch a_commit b_commit
permutation a_claim b_nowait b_commit a_commit
permutation a_claim b_timeout(*) b_commit a_commit
