# Whether an old snapshot's KEY SHARE gets past updates that kept the key, but were made under FOR UPDATE.
setup    { CREATE TABLE item (id int PRIMARY KEY, n int); INSERT INTO item VALUES (1, 0); }
teardown { DROP TABLE item; }

session writer
step plain     { UPDATE item SET n = n + 1; }
step locked    { BEGIN; SELECT FROM item FOR UPDATE; UPDATE item SET n = n + 1; COMMIT; }
step nested    { BEGIN; SELECT FROM item FOR UPDATE; SAVEPOINT s; UPDATE item SET n = n + 1; COMMIT; }
step released  { BEGIN; SAVEPOINT s; SELECT FROM item FOR UPDATE; RELEASE s; UPDATE item SET n = n + 1; COMMIT; }
step upgraded  { BEGIN; SELECT FROM item FOR SHARE; SAVEPOINT s; SELECT FROM item FOR UPDATE; UPDATE item SET n = n + 1; COMMIT; }
step from_key  { BEGIN; SELECT FROM item FOR KEY SHARE; SAVEPOINT s; SELECT FROM item FOR UPDATE; UPDATE item SET n = n + 1; COMMIT; }
step twice     { BEGIN; SELECT FROM item FOR UPDATE; SAVEPOINT s; UPDATE item SET n = n + 1; RELEASE s; UPDATE item SET n = n + 1; COMMIT; }

session reader
setup     { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM item; }
step lock { SELECT n FROM item FOR KEY SHARE; }
teardown  { ROLLBACK; }

permutation locked lock
permutation nested lock
permutation released lock
permutation plain locked lock
permutation plain nested lock
permutation plain released lock
permutation plain upgraded lock
permutation plain from_key lock
permutation plain twice lock
