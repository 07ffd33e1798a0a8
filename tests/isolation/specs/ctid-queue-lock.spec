# A job picked by ctid and then locked with FOR UPDATE must not be claimed a second time.
setup    { CREATE TABLE job (id int, owner text); INSERT INTO job VALUES (1, NULL), (2, NULL); }
teardown { DROP TABLE job; }

session a
setup         { BEGIN; }
step a_claim  { UPDATE job SET owner = 'a' WHERE id = 1; }
step a_commit { COMMIT; }

session b
setup        { SET enable_seqscan = off; }
step b_lock  { SELECT * FROM job WHERE ctid = (SELECT ctid FROM job WHERE owner IS NULL ORDER BY id LIMIT 1) FOR UPDATE; }
step b_claim
{
  WITH pick AS (SELECT id FROM job WHERE ctid = (SELECT ctid FROM job WHERE owner IS NULL ORDER BY id LIMIT 1) FOR UPDATE)
  UPDATE job SET owner = 'b' FROM pick WHERE job.id = pick.id RETURNING job.*;
}
step b_read  { SELECT * FROM job ORDER BY id; }

permutation a_claim b_lock a_commit
permutation a_claim b_claim a_commit b_read
