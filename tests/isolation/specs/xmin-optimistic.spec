# Optimistic locking on xmin: a save succeeds exactly when nobody changed the row since it was read.
# A row's xmin is known while its undo is retained, which the holder's snapshot ensures; see zheap-xmin-discarded.
setup
{
  CREATE TABLE doc (id int PRIMARY KEY, body text);
  CREATE TABLE token (x xid);
}
teardown { DROP TABLE doc, token; }

session holder
setup     { BEGIN ISOLATION LEVEL REPEATABLE READ; DO $$ BEGIN PERFORM 1; END $$; }
step done { COMMIT; }

session a
setup         { INSERT INTO doc VALUES (1, 'first'); }
step a_begin  { BEGIN; }
step a_edit   { UPDATE doc SET body = 'by a'; }
step a_commit { COMMIT; }
step a_vacuum { VACUUM doc; }

session b
step b_read { INSERT INTO token SELECT xmin FROM doc; }
step b_save { UPDATE doc SET body = 'by b' WHERE xmin = (SELECT x FROM token) RETURNING body; }

permutation b_read a_vacuum b_save done
permutation b_read a_begin a_edit b_save a_commit done
permutation a_vacuum b_read a_edit a_vacuum b_save done
