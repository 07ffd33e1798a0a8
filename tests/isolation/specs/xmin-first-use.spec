# A token that is read while an earlier writer is still open must not match that writer's version.
setup
{
  CREATE TABLE doc (id int PRIMARY KEY, body text);
  CREATE TABLE token (x xid);
  INSERT INTO doc VALUES (1, 'first');
}
teardown { DROP TABLE doc, token; }

session a
step a_edit   { BEGIN; UPDATE doc SET body = 'by a'; }
step a_other  { BEGIN; SELECT FROM pg_current_xact_id(); }
step a_late   { UPDATE doc SET body = 'by a'; }
step a_commit { COMMIT; }
step a_vacuum { VACUUM doc; }

session b
step b_read { INSERT INTO token SELECT xmin FROM doc; }
step b_save { UPDATE doc SET body = 'by b' WHERE xmin = (SELECT x FROM token) RETURNING body; }

permutation a_edit b_read a_commit a_vacuum b_save
permutation a_edit b_read b_save a_commit
permutation a_other b_read a_late a_commit a_vacuum b_save
permutation b_read a_edit a_commit a_vacuum b_save
