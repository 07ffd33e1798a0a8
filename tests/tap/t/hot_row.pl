# Short updates race for one row, which is also locked, moved and rolled back meanwhile.
use strict;
use warnings FATAL => 'all';

use Test::More;
use ZheapTest;

my $node = start_node('main', conf => 'synchronous_commit = off');
sql(
    $node, q{
    CREATE TABLE t (id int PRIMARY KEY, n int, twin int CHECK (twin = n), code int UNIQUE, tokens int CHECK (tokens >= 0))
      USING zheap;
    INSERT INTO t SELECT id, 0, 0, id, 0 FROM generate_series(1, 100) id;
    CREATE TABLE seen (n int PRIMARY KEY);
    ANALYZE t});

# Each number is given once, and no token is spent twice.
my $next = 'UPDATE t SET n = n + 1, twin = twin + 1';
my $note = "RETURNING n \\gset\nINSERT INTO seen VALUES (:n);";
$node->pgbench(
    '--no-vacuum --client=6 --transactions=2000 --protocol=prepared',
    0, [qr/processed: 12000\/12000/], [qr/^$/],
    'racing updates',
    {
        'count.sql@10' => "$next WHERE id = 1 $note",
        'move.sql@1' => "$next, code = -code WHERE id = 1 $note",
        'abort.sql@1' => "BEGIN;\n$next WHERE id = 1;\nROLLBACK;",
        'lock.sql@1' => 'SELECT FROM t WHERE id = 1 FOR SHARE;',
        'give.sql@2' => 'UPDATE t SET tokens = tokens + 1 WHERE id = 1;',
        'spend.sql@4' => 'UPDATE t SET tokens = tokens - 1 WHERE id = 1 AND tokens > 0;'
    });
is(sql($node, 'SELECT n = (SELECT count(*) FROM seen) AND n = (SELECT max(n) FROM seen) FROM t WHERE id = 1'),
    't', 'no update is lost or made twice');
is(sql($node, q{SELECT count(*) FROM zheap.verify('t')}), '0', 'the table is sound');

done_testing();
