-- Whatever row fits on a heap page fits here.
\set VERBOSITY sqlstate
CREATE TABLE brim (id int, body text);
ALTER TABLE brim ALTER body SET STORAGE PLAIN;
INSERT INTO brim VALUES (1, repeat('m', 8128));
UPDATE brim SET body = repeat('n', 8128);
BEGIN;
UPDATE brim SET body = repeat('o', 8128);
ROLLBACK;
VACUUM FULL brim;
SELECT id, body = repeat('n', 8128) AS intact FROM brim;
DROP TABLE brim;
