# A check whose query scans a small parent whole does not wait for the parent's index.
setup
{
  CREATE TABLE t (id int PRIMARY KEY);
  INSERT INTO t VALUES (1);
  CREATE TABLE child (parent int REFERENCES t);
  ANALYZE t;
}
teardown { DROP TABLE child, t; }

session r
step r_reindex { BEGIN; REINDEX INDEX t_pkey; }
step r_commit  { COMMIT; }

session c
setup          { SET plan_cache_mode = force_generic_plan; }
step c_plan    { BEGIN ISOLATION LEVEL SERIALIZABLE; INSERT INTO child VALUES (1); COMMIT; }
step c_insert  { INSERT INTO child VALUES (1); }

permutation c_plan r_reindex c_insert r_commit
