# A standby replays every kind of change to the same bytes, serves reads, and can be promoted.
use strict;
use warnings FATAL => 'all';

use Test::More;
use ZheapTest;

my $primary = start_node(
    'primary',
    allows_streaming => 1,
    extra => ['--data-checksums'],
    conf => "wal_keep_size = 2GB\nwal_receiver_status_interval = 1s\nzheap.standby_undo_time = 0");
$primary->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'base', has_streaming => 1);
# The primary keeps no undo for it, so replay must wait for each of its queries.
$standby->append_conf('postgresql.conf', 'max_standby_streaming_delay = -1');
$standby->start;

sub configure
{
    my ($node, $setting) = @_;
    $node->append_conf('postgresql.conf', $setting);
    $node->restart;
}

# A page that replay builds differently stops the standby.
configure($primary, "wal_consistency_checking = 'all,zheap'");
sql($primary, create_twins('load'));
# A busy page adds a second slot, and then overflows.
sql($primary, q{
    ALTER TABLE load_zheap SET (trans_slots = 1);
    VACUUM FULL load_zheap;
    ALTER TABLE load_zheap SET (trans_slots = 2)});
$primary->wait_for_catchup($standby);

my @answers;
run_load(
    $primary, 250,
    sub {
        push @answers, split /\n/, sql($standby, twin_differences('load'));
        sql($primary, 'VACUUM load_zheap') if @answers % 20 == 0;
    });
is_deeply([ grep { $_ ne '0' } @answers ], [], 'the twins agree on the standby during the load');
cmp_ok(sql($primary, "SELECT overflows FROM zheap.stat_slots WHERE relname = 'load_zheap'"),
    '>', 0, 'the load overflowed the slots');

for my $commands (
    copy_rows(5001, 7000),
    "BEGIN; UPDATE TWIN SET v = 7, pad = left(pad, 3); PREPARE TRANSACTION 'p'; ROLLBACK PREPARED 'p'",
    'DELETE FROM TWIN WHERE k > 5000; SELECT zheap.discard_undo(); VACUUM TWIN',
    'CLUSTER TWIN USING TWIN_pkey',
    'UPDATE TWIN SET v = v + 1; VACUUM FULL TWIN',
    'BEGIN; TRUNCATE TWIN; ' . copy_rows(1, 2000) . ' FREEZE; COMMIT')
{
    sql($primary, on_twins('load', $commands));
    $primary->wait_for_catchup($standby);
    twins_agree($standby, 'load', 'replayed: ' . substr($commands, 0, 50));
}
sql($primary, 'SELECT zheap.discard_undo()');
$primary->wait_for_catchup($standby);
configure($primary, "wal_consistency_checking = ''\nautovacuum = off");

my $snapshot = 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1';
my $sum = 'SELECT sum(v) FROM load_zheap';
my $update = 'UPDATE load_zheap SET v = v + 1';

# Only a snapshot on the primary keeps the undo that the standby's reader needs.
configure($standby, 'max_standby_streaming_delay = 50ms');
$primary->wait_for_catchup($standby);
my $holder = open_session($primary, $snapshot);
my $reader = open_session($standby, $snapshot, on_error_stop => 0);
# A reader may keep the pages that it has rebuilt, and then needs no undo.
my $early_reader = open_session($standby, $snapshot);
sql($primary, $update);
$primary->wait_for_catchup($standby);
is(sql($standby, $sum), 2000, 'a new snapshot on the standby reads the new values');
is($early_reader->query_safe($sum), 0, 'an old one reads the old values from undo');
$early_reader->quit;
$holder->quit;
sql($primary, 'SELECT zheap.discard_undo()');
$primary->wait_for_catchup($standby);
is($reader->query_safe('SELECT sum(v) FROM load_heap'), 0, 'discarding that undo cancels nothing');
$reader->query($sum);
like($reader->{stderr}, qr/conflict with recovery/, 'but the old values cannot be read any more');
$reader->quit;

configure($standby, 'hot_standby_feedback = on');
$primary->wait_for_catchup($standby);
$reader = open_session($standby, $snapshot);
wait_until($primary, 'SELECT backend_xmin IS NOT NULL FROM pg_stat_replication', 'feedback arrives');
sql($primary, "$update; SELECT zheap.discard_undo()");
$primary->wait_for_catchup($standby);
is($reader->query_safe($sum), 2000, 'with feedback, the primary keeps the undo');
$reader->quit;

sql($primary, 'UPDATE load_heap SET v = v + 2');
my $open = open_session($primary, "BEGIN; $update; DELETE FROM load_zheap WHERE k % 2 = 0");
sql($primary, 'SELECT pg_current_xact_id()');
$primary->wait_for_catchup($standby);
$primary->stop('immediate');
$open->quit;
$standby->promote;
wait_until(
    $standby,
    'SELECT retained_bytes = 0 FROM zheap.stat_undo',
    'the promoted server rolls back what was open');
run_load($standby, 50);
twins_agree($standby, 'load', 'and goes on working');

done_testing();
