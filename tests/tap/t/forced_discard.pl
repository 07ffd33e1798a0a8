# Forced discards that leave no record to go by: of overflow pages, and before indexes are rebuilt.
use strict;
use warnings FATAL => 'all';

use Test::More;
use ZheapTest;

my $node = start_node(
    'main',
    allows_streaming => 1,
    conf => "autovacuum = off\nzheap.max_undo_size = 2MB\nwal_consistency_checking = 'zheap'\nhot_standby_feedback = on");
sql(
    $node, q{
    CREATE TABLE t (k int PRIMARY KEY, v int, pad text) USING zheap WITH (trans_slots = 1, fillfactor = 10);
    INSERT INTO t SELECT k, 0, repeat('p', 350) FROM generate_series(0, 1399) k});
is(sql($node, q{SELECT pg_relation_size('t') / 8192}), 700, 'two rows to a page');

$node->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($node, 'base', has_streaming => 1);
$standby->start;

# Two writers on each page of a slice. A new session for each pair takes a new overflow page.
sub crowd
{
    my ($slice, $between) = @_;
    my @pairs = map {
        qq{BEGIN; UPDATE t SET v = v + 1 WHERE k = 2 * $_; PREPARE TRANSACTION 'first';
           UPDATE t SET v = v + 1 WHERE k = 2 * $_ + 1; COMMIT PREPARED 'first';}
    } 50 * $slice .. 50 * $slice + 49;
    sql($node, join($between // '', @pairs));
    return;
}

my $idle = open_session($node, 'BEGIN; SELECT pg_current_xact_id()');
my $reader = open_reader($node);
$node->wait_for_catchup($standby);
my $remote = open_session($standby, 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1', on_error_stop => 0);

# This writer's slot is on an overflow page, which must outlast them all.
sql(
    $node, q{
    BEGIN; UPDATE t SET v = 50 WHERE k = 1398; PREPARE TRANSACTION 'local';
    BEGIN; UPDATE t SET v = 60 WHERE k = 1399; PREPARE TRANSACTION 'overflowed';
    COMMIT PREPARED 'local'});
crowd($_, "\n\\connect\n") for 0 .. 12;
crowd($_) for 0 .. 12;
cmp_ok(undo_bytes($node, 'written'), '>', 8 * 1024 * 1024, 'overflow pages of four times the cap are written');
cmp_ok(undo_bytes($node, 'allocated'), '<=', 2.2 * 1024 * 1024, 'and the cap holds');
is(attempt($reader, "SELECT v FROM t WHERE k = $_"), '72000', "the old snapshot fails on row $_") for 0, 1;
is(attempt($reader, 'SELECT sum(v) FROM t WHERE k BETWEEN 1300 AND 1350'), 0, 'but not on an unchanged page');
is(sql($node, 'SELECT sum(v) FROM t'), 2650, 'a new one reads on, whatever the idle transaction');
is(sql($node, q{ROLLBACK PREPARED 'overflowed'; SELECT zheap.discard_undo() * 0; SELECT v FROM t WHERE k = 1399}),
    "0\n0", 'a live slot is kept');

$node->wait_for_catchup($standby);
is(sql($standby, 'SELECT sum(v) FROM t'), 2650, 'the standby agrees');
$remote->query('SELECT v FROM t WHERE k = 1');
like($remote->{stderr}, qr/snapshot too old/, 'and its old snapshot fails too');
$remote->quit;

# A snapshot that misses only the older of two writers, whose slot is the one on the overflow page.
my $slow = open_session($node, 'BEGIN; SELECT pg_current_xact_id()');
sql($node, q{BEGIN; UPDATE t SET v = 7 WHERE k = 1300; PREPARE TRANSACTION 'quick'});
$slow->query_safe('UPDATE t SET v = 8 WHERE k = 1301');
sql($node, q{UPDATE t SET v = 9 WHERE k = 1302; COMMIT PREPARED 'quick'});
my $between = open_reader($node);
$slow->query_safe('COMMIT');
is(attempt($between, 'SELECT v FROM t WHERE k = 1301'), 0, 'it reads the old row');
sql($node, 'SELECT zheap.discard_undo(force => true)');
is(attempt($between, 'SELECT v FROM t WHERE k = 1301'), '72000', 'and then fails, instead of reading the new one');
is(sql($node, q{SELECT count(*) FROM zheap.verify('t')}), 0, 'a loss is no damage');
like(
    error_of($node, 'INSERT INTO t VALUES (1301), (1301) ON CONFLICT (k) DO UPDATE SET v = 1'),
    qr/cannot affect row a second time/,
    "nor does it hide a transaction's own change");
$_->quit for $slow, $between, $reader;

# Summaries and rebuilt indexes would let an old snapshot pass over its lost rows.
sql(
    $node, q{
    CREATE TABLE ranged (v int, w int) USING zheap;
    CREATE INDEX summary ON ranged USING brin (v) WITH (pages_per_range = 1);
    INSERT INTO ranged SELECT v FROM generate_series(1, 2000) v});
$reader = open_reader($node);
$reader->query_safe('SET LOCAL enable_seqscan = off');
sql($node, 'DELETE FROM ranged WHERE v > 1000; SELECT zheap.discard_undo(force => true)');
my $find = 'SELECT count(*) FROM ranged WHERE v = 1500';
is(error_of($node, 'VACUUM ranged'), '', 'VACUUM goes on without summarizing');
is(attempt($reader, $find), '72000', 'so the old snapshot meets its loss');
like(error_of($node, q{SELECT brin_summarize_new_values('summary')}), qr/has lost undo/, 'a summary by hand is refused');
sql($node, 'REINDEX INDEX summary');
is(attempt($reader, $find), '72000', 'it fails after REINDEX too');
is(sql($node, "SET enable_seqscan = off; $find"), 0, 'and others do not');

# A rewrite keeps its own transaction's changes from older snapshots.
is(sql($node, 'BEGIN; UPDATE t SET v = -1 WHERE k = 5; CLUSTER t USING t_pkey; SELECT v FROM t WHERE k = 5; ROLLBACK'),
    -1, 'a transaction reads the table that it has rewritten');
is(sql($node, 'CLUSTER t USING t_pkey; SELECT sum(v) FROM t'), 2674, 'and CLUSTER keeps the rows');

# The forgotten transaction commits at last. It is older than what was lost, but no part of it.
crowd(0);
sql($node, 'SELECT zheap.discard_undo(force => true); SELECT pg_current_xact_id()');
my $late = open_reader($node);
$idle->query_safe('COMMIT');
is(attempt($late, 'SELECT sum(v) FROM t'), 2774, 'a snapshot from after the loss does not fail then');
$_->quit for $idle, $reader, $late;

done_testing();
