# A background rollback stands in the way of no command on its database.
use strict;
use warnings FATAL => 'all';

use Test::More;
use ZheapTest;

my $node = start_node('main', purge => 1, conf => 'autovacuum = off');
sql($node, 'CREATE DATABASE pattern');
sql(
    $node, q{
    CREATE EXTENSION zheap;
    CREATE TABLE t USING zheap AS SELECT k, 0 AS v FROM generate_series(1, 300000) k}, 'pattern');

my $abort = 'BEGIN; UPDATE t SET v = 1; DELETE FROM t WHERE k % 2 = 0; ROLLBACK';
my $state = 'SELECT count(*), sum(v) FROM t';

# Leaves a big rollback to do, and returns once a worker is connected to do it.
sub abort_in
{
    my ($database) = @_;
    my $worker = "SELECT count(*) > 0 FROM pg_stat_activity
                  WHERE backend_type = 'zheap worker' AND datname = '$database'";
    my $session = $node->background_psql($database);
    $session->query_safe($abort =~ s/; ROLLBACK//r);
    $node->poll_query_until('postgres', $worker) or die 'no worker came';
    $session->query_safe('ROLLBACK');
    $session->quit;
}

for my $strategy (qw(wal_log file_copy))
{
    abort_in('pattern');
    is(error_of($node, "CREATE DATABASE $strategy TEMPLATE pattern STRATEGY $strategy"),
        '', "copy by $strategy");
    is(sql($node, $state, $strategy), '300000|0', 'the copy has none of the aborted changes');
    ok($node->poll_query_until($strategy, 'SELECT retained_bytes = 0 FROM zheap.stat_undo'),
        'a worker finishes the rollback in the copy');
    is(sql($node, $state, $strategy), '300000|0', 'with the same result');
}

abort_in('wal_log');
is(error_of($node, 'ALTER DATABASE wal_log RENAME TO renamed'), '', 'RENAME');
abort_in('renamed');
is(error_of($node, 'DROP DATABASE renamed'), '', 'DROP DATABASE');
abort_in('file_copy');
is(error_of($node, 'DROP DATABASE file_copy WITH (FORCE)'), '', 'DROP DATABASE FORCE');

$node->stop('immediate');
$node->start;
is(sql($node, "SELECT string_agg(datname, ',' ORDER BY datname) FROM pg_database"),
    'pattern,postgres,template0,template1', 'recovery replays all that');
is(sql($node, $state, 'pattern'), '300000|0', 'the template is intact');

done_testing();
