# 200 open transactions each update a row of one page, and none of them waits.
use strict;
use warnings FATAL => 'all';

use Test::More;
use ZheapTest;

my $node = start_node('main', conf => "max_connections = 220\nlock_timeout = 10s");
sql(
    $node, q{
    CREATE EXTENSION dblink;
    CREATE TABLE t (k int PRIMARY KEY, v int) USING zheap;
    INSERT INTO t SELECT k, 0 FROM generate_series(1, 200) k});
is(sql($node, "SELECT pg_relation_size('t')"), 8192, 'the rows are on one page');

# One session drives all the writers in turn, so a wait could only end in the lock timeout.
my $connstr = $node->connstr('postgres') =~ s/'/''/gr;
my $driver = open_session($node,
    "SELECT count(dblink_connect('w' || k, '$connstr')) FROM generate_series(1, 200) k");

sub each_writer
{
    my ($command) = @_;
    return $driver->query_safe(
        "SELECT DISTINCT dblink_exec('w' || k, $command) FROM generate_series(1, 200) k ORDER BY 1");
}

my $update = q{format('BEGIN; UPDATE t SET v = v + %s WHERE k = %1$s', k)};
my $right = 'SELECT count(*) FROM t WHERE v = CASE WHEN k % 2 = 0 THEN k ELSE 0 END';

is(each_writer($update), 'UPDATE 1', 'every writer updates its row');
is(sql($node, "SELECT count(*) FROM zheap.page_slots('t', 0) WHERE status = 'in progress'"),
    200, 'each has a slot');
is(sql($node, 'SELECT sum(v) FROM t'), 0, 'nobody sees their changes');
is(sql($node, 'SELECT count(*) FROM (SELECT FROM t FOR SHARE SKIP LOCKED) free'),
    0, 'every row is locked');

my $old = open_session($node, 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
each_writer("CASE WHEN k % 2 = 0 THEN 'COMMIT' ELSE 'ROLLBACK' END");
is(sql($node, $right), 200, 'half commit, and the result is right');
is(each_writer($update), 'UPDATE 1', 'they all write again');
is($old->query_safe('SELECT count(*), sum(v) FROM t'), '200|0', 'an old snapshot sees none of it');

sql($node, 'SELECT pg_current_xact_id()');
$node->stop('immediate');
$node->start;
$_->quit for $old, $driver;
is(sql($node, $right), 200, 'a crash undoes the second round');
wait_until($node, 'SELECT retained_bytes = 0 FROM zheap.stat_undo', 'all undo is discarded');
is(sql($node, $right), 200, 'the result is still right');
is(sql($node, "SELECT pg_relation_size('t')"), 8192, 'and still on one page');

done_testing();
