# A client reads a row's ctid and writes back through it, as a keyset cursor does.
setup
{
  CREATE TABLE acct (id int PRIMARY KEY, balance int);
  INSERT INTO acct VALUES (1, 100);
  CREATE TABLE child (id int REFERENCES acct);
}
teardown { DROP TABLE child, acct; }

session other
step o_update { UPDATE acct SET balance = balance + 50; }
step o_begin  { BEGIN; }
step o_commit { COMMIT; }
step o_abort  { ROLLBACK; }
step o_lock   { INSERT INTO child VALUES (1); }
step o_vacuum { VACUUM acct; }

session client
step c_read  { SELECT set_config('my.saved', ctid::text, false) IS NULL AS lost, balance FROM acct; }
step c_lock  { SELECT set_config('my.saved', ctid::text, false) IS NULL AS lost, balance
               FROM (SELECT ctid, balance FROM acct FOR UPDATE) locked; }
step c_write { UPDATE acct SET balance = balance - 10 WHERE ctid = current_setting('my.saved')::tid RETURNING balance; }

permutation c_read c_write
permutation c_read o_update c_write
permutation c_read o_update o_vacuum c_write c_read c_write
permutation o_begin o_update c_read o_commit c_write
permutation o_begin o_update c_read o_abort c_write
permutation c_read o_lock c_write
permutation o_begin o_update c_lock o_commit c_write
