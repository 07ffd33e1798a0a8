# The views of undo: by table, by minute and by rollback, and what a restart keeps of them.
use strict;
use warnings FATAL => 'all';

use Test::More;
use ZheapTest;

my $node = start_node('main', conf => 'autovacuum = off');
sql(
    $node, q{
    CREATE TABLE parent (id int PRIMARY KEY) USING zheap;
    INSERT INTO parent VALUES (1), (2);
    CREATE TABLE big (k int PRIMARY KEY, parent int REFERENCES parent, v int) USING zheap;
    INSERT INTO big SELECT k, 1, 0 FROM generate_series(1, 30000) k;
    CREATE TABLE small USING zheap AS SELECT 0 AS v});
my $idle = 'SELECT retained_bytes = 0 FROM zheap.stat_undo';
wait_until($node, $idle, 'undo is discarded');
is(sql($node, 'SELECT bool_and(retained_bytes = 0 AND discarded_bytes = written_bytes) FROM zheap.stat_undo_tables'),
    't', 'and each table has discarded what it wrote');
is(sql($node, q{SELECT n_tup_ins, inserted_bytes FROM zheap.stat_fragmentation WHERE relname = 'big'}),
    '30000|600000', 'inserts are counted with their line pointers');

# Held undo.
sql($node, 'SELECT zheap.stat_reset()');
my $holder = open_session($node, q{SET application_name = 'report'; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1});
my $pid = $holder->query_safe('SELECT pg_backend_pid()');
sql(
    $node, q{
    UPDATE big SET v = 1; UPDATE small SET v = 1;
    UPDATE big SET k = -k WHERE k <= 3; UPDATE big SET parent = 2 WHERE k IN (4, 5) RETURNING ctid});
wait_until(
    $node,
    q{SELECT bool_and(retained_bytes = written_bytes AND (retained_bytes > 0) = (relname <> 'parent')) FROM zheap.stat_undo_tables},
    'held undo is split by table');
is( sql($node, q{SELECT sum(t.retained_bytes) / max(u.retained_bytes) BETWEEN 0.9 AND 1 FROM zheap.stat_undo_tables t, zheap.stat_undo u}),
    't', 'and adds up to its pages');
wait_until(
    $node,
    q{SELECT written_bytes_per_sec > discarded_bytes_per_sec AND time_until_full > '1 minute' FROM zheap.stat_undo},
    'it grows towards the cap');
my $moves = 'SELECT relname, attname, reason, moves FROM zheap.stat_moves ORDER BY attnum';
is(sql($node, $moves), "big|k|index|3\nbig|parent|foreign key|2", 'moves are counted by column');

sql($node, 'SELECT zheap.discard_undo(force => true)');
my $history = q{
    SELECT holder_pid, holder_name, holder_xact_start IS NOT NULL, peak_retained_bytes > 200000
    FROM zheap.stat_undo_history WHERE forced_discards > 0};
is(sql($node, $history), "$pid|report|t|t", 'the history explains a forced discard');
$holder->quit;

# A rollback that waits for one of its tables.
my $writer = open_session($node, 'BEGIN; UPDATE big SET v = 2; UPDATE small SET v = 2');
my $locker = open_session($node, 'BEGIN');
my $xid = $writer->query_safe('SELECT pg_current_xact_id()');
$locker->query_until(qr/sent/, "\\echo sent\nLOCK small;\n");
wait_until($node, 'SELECT count(*) = 1 FROM pg_locks WHERE NOT granted', 'a lock is wanted');
$writer->query_safe('ROLLBACK');
wait_until(
    $node, qq{
    SELECT start_time IS NOT NULL AND total_bytes > 200000 AND total_bytes - done_bytes = 8192
    FROM zheap.stat_progress_rollback WHERE xid = '$xid'}, 'the rollback is done but for one page');
is(sql($node, q{SELECT rollback_bytes > 0 FROM zheap.stat_undo_tables WHERE relname = 'small'}), 't', 'which has that table');
$_->quit for $writer, $locker;
wait_until($node, "$idle WHERE NOT EXISTS (TABLE zheap.stat_progress_rollback)", 'and then ends');

# Restarts.
sql($node, q{SELECT zheap.sample_fragmentation('big')});
my $counters = qq{
    SELECT written_bytes, discarded_bytes, forced_discards, stats_reset FROM zheap.stat_undo;
    SELECT * FROM zheap.stat_slots ORDER BY 1; SELECT * FROM zheap.stat_fragmentation ORDER BY 1;
    SELECT * FROM zheap.stat_undo_tables ORDER BY 1; $moves; $history};
wait_until($node, "SELECT retained_bytes = 0 AND allocated_bytes = 4194304 FROM zheap.stat_undo",
    'the file has shrunk to its reserve');
my $before = sql($node, $counters);
$node->restart for 1, 2;
sql($node, 'SELECT zheap.discard_undo()');
is(sql($node, $counters), $before, 'a clean restart keeps counters, samples and history');

$node->stop('immediate');
$node->start;
is(sql($node, 'SELECT written_bytes, (SELECT sum(claims) FROM zheap.stat_slots) FROM zheap.stat_undo'), '0|0', 'a crash resets them');

$node->stop;
truncate $node->data_dir . '/pg_stat/zheap.stat', 30 or die $!;
$node->start;
is(sql($node, 'SELECT written_bytes FROM zheap.stat_undo'), 0, 'a truncated file is passed over');

done_testing();
