# The worker discards the undo that no snapshot needs; its space is reused, then given back.
use strict;
use warnings FATAL => 'all';

use Test::More;
use ZheapTest;

# The reserve is then 1 MB, well below the spike.
my $node = start_node('main', conf => "autovacuum = off\nzheap.max_undo_size = 16MB");
my $drained = 'SELECT retained_bytes = 0 FROM zheap.stat_undo';

sql($node, 'CREATE TABLE t USING zheap AS SELECT k, 0 AS v FROM generate_series(1, 500000) k');
wait_until($node, $drained, 'the undo of the load is discarded');
my $table_size = sql($node, "SELECT pg_relation_size('t')");

my $holder = open_session($node, 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
sql($node, 'UPDATE t SET v = v + 1');
my $spike = undo_bytes($node, 'retained');
cmp_ok($spike, '>', 500_000, 'an update under a snapshot is retained');
sql($node, 'SELECT zheap.discard_undo()');
is(undo_bytes($node, 'retained'), $spike, 'none of it can be discarded');
is($holder->query_safe('SELECT count(*), sum(v) FROM t'), '500000|0', 'the snapshot reads old values');
is(sql($node, 'SELECT sum(v) FROM t'), 500_000, 'others read the new ones');

$holder->query_safe('COMMIT');
wait_until(
    $node,
    "SELECT retained_bytes <= $spike / 10 AND discarded_bytes >= $spike * 0.9 FROM zheap.stat_undo",
    'the worker discards it once the snapshot ends');
wait_until(
    $node,
    "SELECT pg_relation_size('zheap.undo') <= $spike / 2",
    'the undo file shrinks after the spike');
$holder->quit;

# Each round writes a tenth of the spike, so without reuse the file would reach twice its size.
my ($written, $peak) = (undo_bytes($node, 'written'), 0);
for (1 .. 20)
{
    my $allocated = sql($node,
        'UPDATE t SET v = v + 1 WHERE k <= 50000; SELECT allocated_bytes FROM zheap.stat_undo');
    $peak = $allocated if $allocated > $peak;
    $node->poll_query_until('postgres', $drained) or die 'undo is not discarded';
}
cmp_ok(undo_bytes($node, 'written') - $written, '>', $spike, 'steady updates write much undo');
cmp_ok($peak, '<=', $spike / 2, 'into the same pages');

sql($node, 'BEGIN; UPDATE t SET v = -1; SAVEPOINT s; DELETE FROM t; ROLLBACK');
sql($node, 'BEGIN; SAVEPOINT s; UPDATE t SET v = -1 WHERE k % 100 = 0; ROLLBACK TO s; COMMIT');
wait_until($node, $drained, 'the undo of aborted changes is discarded too');
is(sql($node, 'SELECT count(*), sum(v) FROM t'), '500000|1500000', 'after they are rolled back');
is(sql($node, "SELECT pg_relation_size('t')"), $table_size, 'the table never grew');
wait_until($node, "SELECT count(*) = 0 FROM pg_stat_activity WHERE backend_type = 'zheap worker'",
    'an idle worker exits');

done_testing();
