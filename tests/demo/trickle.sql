-- A pgbench script: the same small change to both twins.
\set id random(1, :rows)
UPDATE accounts_heap SET balance = balance + 1 WHERE id = :id;
UPDATE accounts_zheap SET balance = balance + 1 WHERE id = :id;
