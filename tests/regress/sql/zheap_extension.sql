-- A database without the extension, and one that drops it and creates it again.
SELECT current_database() AS home \gset
CREATE DATABASE regress_zheap_extension TEMPLATE template0;
\c regress_zheap_extension
CREATE TABLE early (v int) USING zheap;
CREATE EXTENSION zheap;
CREATE TABLE first USING zheap AS SELECT 1 AS v;
BEGIN;
UPDATE first SET v = 2;
ROLLBACK;
BEGIN;
DROP EXTENSION zheap CASCADE;
ROLLBACK;
TABLE first;
DROP EXTENSION zheap CASCADE;
-- This session must forget the old undo relation.
BEGIN;
CREATE EXTENSION zheap;
CREATE TABLE second USING zheap AS SELECT 1 AS v;
ROLLBACK;
BEGIN;
CREATE EXTENSION zheap;
CREATE TABLE second USING zheap AS SELECT 1 AS v;
SAVEPOINT s;
UPDATE second SET v = 2;
ROLLBACK TO s;
COMMIT;
BEGIN;
UPDATE second SET v = 3;
ROLLBACK;
SELECT FROM zheap.discard_undo();
TABLE second;
\c :home
DROP DATABASE regress_zheap_extension;
