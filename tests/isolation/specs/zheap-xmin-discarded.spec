# Once a row's undo is discarded its xmin is unknown. An optimistic save then gets an error; it never succeeds.
setup    { CREATE TABLE doc (id int PRIMARY KEY, body text) USING zheap; CREATE TABLE token (x xid); }
teardown { DROP TABLE doc, token; }

session a
step a_edit { UPDATE doc SET body = 'by a'; }
step forget
{
  DO $$ BEGIN
    FOR i IN 1..6000 LOOP
      PERFORM zheap.discard_undo();
      EXIT WHEN NOT EXISTS (SELECT FROM zheap.page_undo('doc', 0));
      PERFORM pg_sleep(0.01);
      COMMIT;
    END LOOP;
  END $$;
}

session b
step b_create { BEGIN; INSERT INTO doc VALUES (1, 'first'); INSERT INTO token SELECT xmin FROM doc; COMMIT; }
step b_save   { UPDATE doc SET body = 'by b' WHERE xmin = (SELECT x FROM token) RETURNING body; }
step b_read   { SELECT body FROM doc; }

permutation b_create a_edit forget b_save b_read
