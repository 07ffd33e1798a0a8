# The cap on undo: who fails there, and that nobody gets a wrong row.
use strict;
use warnings FATAL => 'all';

use Test::More;
use ZheapTest;

my $cap = 8 * 1024 * 1024;
my $node = start_node('main', conf => "autovacuum = off\nzheap.max_undo_size = 8MB");
my $rewrite_all = 'UPDATE t SET pad = md5(pad) || md5(pad || 1)';

sub configure
{
    my ($name, $value) = @_;
    sql($node, "ALTER SYSTEM SET $name = '$value'; SELECT pg_reload_conf()");
    $node->poll_query_until('postgres', "SHOW $name", $value) or die "$name is not set";
    return;
}

sql(
    $node, q{
    CREATE TABLE t (k int PRIMARY KEY, pad text) USING zheap;
    INSERT INTO t SELECT k, md5(k::text) || md5(k::text) FROM generate_series(1, 20000) k;
    CREATE TABLE calm USING zheap AS SELECT 7 AS v});
my $digest = q{SELECT md5(string_agg(pad, '' ORDER BY k)) FROM t};

# The default: writers go on, behind a forgotten snapshot and an idle transaction with an xid.
my $idle = open_session($node, 'BEGIN; SELECT pg_current_xact_id(); ANALYZE zheap.undo');
my $reader = open_reader($node);
my ($written, $peak) = (undo_bytes($node, 'written'), 0);
sql($node, 'DELETE FROM t WHERE k = 1');
while (undo_bytes($node, 'written') - $written < 4 * $cap)
{
    my $size = sql($node,
        "$rewrite_all; SELECT greatest(retained_bytes, pg_relation_size('zheap.undo')) FROM zheap.stat_undo");
    $peak = $size if $size > $peak;
}
cmp_ok($peak, '>', 0.9 * $cap, 'undo reaches the cap');
cmp_ok($peak, '<=', 1.1 * $cap, 'and stays there');
is(attempt($reader, $digest), '72000', 'the old snapshot is too old for the changed table');
is(attempt($reader, 'SELECT v FROM calm'), '7', 'but not for another');
is(attempt($reader, 'UPDATE t SET pad = NULL WHERE k = 5 RETURNING k'), '72000', 'nor can it write');
is(sql($node, 'SELECT count(*) FROM t'), 19_999, 'a new snapshot reads on');

sql($node, 'VACUUM t');
sql($node, 'REINDEX TABLE t');
$reader->query_safe('SET LOCAL enable_seqscan = off');
is(attempt($reader, 'SELECT count(*) FROM t WHERE k = 1'),
    '72000', 'a deleted row is not silently missing after VACUUM and REINDEX');
sql($node, "BEGIN; INSERT INTO t VALUES (0, ''); ROLLBACK; VACUUM t");
is(error_of($node, 'CREATE INDEX inverse ON t ((1 / k)); DROP INDEX inverse'),
    '', 'a new index does not meet aborted rows');
my $latest = sql($node, $digest);
is(sql($node, "VACUUM FULL t; $digest"), $latest, 'a rewrite goes on without the lost versions');
is(attempt($reader, $_), '72000', "and the old snapshot still fails: $_")
  for 'SELECT count(*) FROM t WHERE k = 1', 'SELECT count(pad) FROM t', q{SELECT k FROM t WHERE ctid = '(0,1)'};
is(attempt($reader, 'SELECT v FROM calm'), '7', 'but only for that table');
is(sql($node, 'SELECT forced_discards > 0, snapshot_errors, limit_errors FROM zheap.stat_undo'),
    't|6|0', 'the view counts it all');
like(
    PostgreSQL::Test::Utils::slurp_file($node->logfile),
    qr/is at \d+% of zheap.max_undo_size\n.*The oldest holder is process \d+/,
    'the log names the holder');
$_->quit for $idle, $reader;

# One transaction that passes the cap alone.
my $before = sql($node, $digest);
like(
    error_of($node, 'BEGIN; ' . "$rewrite_all; " x 12 . 'COMMIT'),
    qr/zheap undo has reached zheap.max_undo_size/,
    'a transaction larger than the cap fails');
is(sql($node, $digest), $before, 'and is rolled back');

# Writers fail instead, and the reader is spared.
configure('zheap.undo_limit_action', 'error');
$reader = open_reader($node);
# A reader may keep the pages that it has rebuilt, and then needs no undo.
my $late_reader = open_reader($node);
like(
    error_of($node, "$rewrite_all; " x 12),
    qr/has reached zheap.max_undo_size.*The oldest holder is process/s,
    'with "error", writers fail');
is(attempt($reader, $digest), $before, 'and the old snapshot is whole');

# On demand.
sql($node, 'CREATE ROLE watcher IN ROLE pg_monitor');
sql($node, 'SET ROLE watcher; SELECT zheap.discard_undo()');
is(attempt($reader, $digest), $before, 'a plain discard takes nothing from it');
like(
    error_of($node, 'SET ROLE watcher; SELECT zheap.discard_undo(force => true)'),
    qr/permission denied/,
    'force needs a grant');
cmp_ok(sql($node, 'SELECT zheap.discard_undo(force => true)'), '>', $cap / 4, 'force frees held undo');
is(attempt($late_reader, $digest), '72000', 'and the snapshot fails');
like(attempt($reader, $digest), qr/^(72000|$before)$/, 'or reads what it has kept');
$late_reader->quit;

$before = sql($node, $digest);
$node->stop('immediate');
$reader->{run}->kill_kill;
$node->start;
is(sql($node, $digest), $before, 'a crash after a forced discard loses nothing');
wait_until(
    $node,
    "SELECT retained_bytes = 0 AND pg_relation_size('zheap.undo') < $cap / 8 FROM zheap.stat_undo",
    'the space goes back to the file system');


done_testing();
