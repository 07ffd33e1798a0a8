# The extension can be dropped and created again, under sessions that have used it.
use strict;
use warnings FATAL => 'all';

use Test::More;
use ZheapTest;

my $node = start_node('main', purge => 1);
sql($node, create_twins('t'));
like(
    error_of($node, 'DROP EXTENSION zheap'),
    qr/table t_zheap depends on access method zheap/,
    'a table keeps the extension');

my $session = $node->background_psql('postgres');
my $changes = on_twins('t', 'UPDATE TWIN SET v = v + 1; BEGIN; DELETE FROM TWIN; ROLLBACK');

sql($node, $changes . 'BEGIN; DROP EXTENSION zheap CASCADE; ROLLBACK');
twins_agree($node, 't', 'a drop that is rolled back changes nothing');

for my $round (1 .. 3)
{
    $session->query_safe($changes);
    sql($node, 'DROP EXTENSION zheap CASCADE; DROP TABLE t_heap; CREATE EXTENSION zheap');
    is(undo_bytes($node, 'retained'), 0, "round $round: the new undo is empty");

    $session->query_safe(create_twins('t') . 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
    sql($node, $changes);
    is($session->query_safe('SELECT count(*), sum(v) FROM t_zheap; COMMIT'),
        '1000|0', 'the old session reads the new undo');
    wait_until($node, 'SELECT retained_bytes = 0 FROM zheap.stat_undo', 'the worker discards it');
    twins_agree($node, 't', 'the twins agree');
}
$session->quit;

$node->stop('immediate');
$node->start;
twins_agree($node, 't', 'recovery replays all that');

done_testing();
