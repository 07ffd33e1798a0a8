# Without purge, autovacuum and autoanalyze serve zheap tables, but an update in place is no reason to vacuum.
use strict;
use warnings FATAL => 'all';

use Test::More;
use ZheapTest;

my $node = start_node('main',
    conf => "autovacuum_naptime = 1s\nautovacuum_vacuum_insert_threshold = -1");

sql(
    $node, qq{
    CREATE TABLE $_ (k int PRIMARY KEY, v int) USING zheap;
    INSERT INTO $_ SELECT k, 0 FROM generate_series(1, 10000) k}) for qw(in_place moved deleted);

sub statistic
{
    my ($table, $expression) = @_;
    return "SELECT $expression FROM pg_stat_user_tables WHERE relname = '$table'";
}

wait_until($node, statistic($_, 'autoanalyze_count = 1'), "$_ is analyzed after its load")
  for qw(in_place moved deleted);
is(sql($node, "SELECT reltuples FROM pg_class WHERE relname = 'in_place'"), 10000, 'and counted');

sql($node, 'UPDATE in_place SET v = k % 7');
wait_until($node, statistic('in_place', 'autoanalyze_count = 2'), 'updates in place cause an analyze');
is(sql($node, "SELECT n_distinct FROM pg_stats WHERE tablename = 'in_place' AND attname = 'v'"),
    7, 'which sees the new values');

sql($node, 'UPDATE moved SET k = -k');
wait_until(
    $node,
    statistic('moved', 'autovacuum_count > 0 AND n_dead_tup = 0'),
    'moved rows cause a vacuum');

my $size = sql($node, "SELECT pg_relation_size('deleted')");
sql($node, 'DELETE FROM deleted WHERE k > 1000');
wait_until($node, statistic('deleted', 'autovacuum_count > 0'), 'deleted rows cause a vacuum');
wait_until($node, "SELECT pg_relation_size('deleted') < $size / 2", 'which cuts off the empty pages');

is(sql($node, statistic('in_place', 'n_tup_upd, n_dead_tup, autovacuum_count')),
    '10000|0|0', 'meanwhile the updates in place left no dead row, and caused no vacuum');

done_testing();
