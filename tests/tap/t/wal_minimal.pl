# With wal_level = minimal a new table's changes skip WAL, but its undo shares pages with others'.
use strict;
use warnings FATAL => 'all';

use Test::More;
use ZheapTest;

my $node = start_node('main', purge => 1, conf => "wal_level = minimal\nzheap.worker_naptime = 1min");

my $changes = q{
    UPDATE TWIN SET v = v + 1;
    UPDATE TWIN SET g = g + 1, pad = pad || 'longer' WHERE k % 3 = 0;
    DELETE FROM TWIN WHERE k % 17 = v % 17;
    SAVEPOINT s;
    UPDATE TWIN SET v = -1;
    INSERT INTO TWIN VALUES (-1, 0, 0, repeat('u', 9000));
    ROLLBACK TO s};

# At commit a new file is either synced or logged whole, depending on the threshold.
for my $threshold (0, 1_000_000)
{
    my ($old, $new, $emptied, $rewritten) = map { "${_}_$threshold" } qw(old new emptied rewritten);
    sql($node, create_twins($_)) for $old, $emptied, $rewritten;
    sql($node, 'CHECKPOINT');

    my $session = open_session(
        $node,
        "SET wal_skip_threshold = $threshold; BEGIN;"
          . on_twins($old, $changes)
          . create_twins($new)
          . on_twins($new, $changes)
          . on_twins($emptied, 'TRUNCATE TWIN; ' . copy_rows(1, 500) . " FREEZE; $changes")
          . on_twins($rewritten, "ALTER TABLE TWIN ALTER v TYPE bigint; $changes")
          . 'COMMIT; BEGIN;'
          . create_twins('lost')
          . on_twins('lost', $changes)
          . on_twins($old, $changes)
          . on_twins($new, $changes));
    sql($node, 'SELECT pg_current_xact_id()');
    $node->stop('immediate');
    $node->start;
    $session->quit;

    is(sql($node, "SELECT to_regclass('lost_zheap')"), '', 'the uncommitted table is gone');
    is(sql($node, "SELECT DISTINCT v FROM ${_}_zheap"), 1, "$_ has the committed update only")
      for $old, $new, $emptied, $rewritten;
    sql($node, 'SELECT zheap.discard_undo()');
    twins_agree($node, $_, "$_ equals heap after the rollback") for $old, $new, $emptied, $rewritten;
    wait_until($node, 'SELECT retained_bytes = 0 FROM zheap.stat_undo', 'no undo is left');
}

done_testing();
