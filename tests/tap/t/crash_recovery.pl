# After a crash, committed changes are there and all others are not.
use strict;
use warnings FATAL => 'all';

use Test::More;
use ZheapTest;

my $node = start_node('main', extra => ['--data-checksums'], conf => 'wal_level = replica');

sub crash
{
    # A commit flushes the WAL of open transactions too.
    sql($node, 'SELECT pg_current_xact_id()');
    $node->stop('immediate');
    $node->start;
}

sub changes
{
    my ($name, $residue) = @_;
    my $mine = "k % 4 = $residue";
    return on_twins(
        $name, qq{
        UPDATE TWIN SET v = v + 1 WHERE $mine;
        UPDATE TWIN SET pad = pad || repeat('g', 50) WHERE $mine AND k % 5 = 0;
        UPDATE TWIN SET pad = '' WHERE $mine AND k % 7 = 0;
        UPDATE TWIN SET g = g + 1 WHERE $mine AND k % 9 = 0;
        DELETE FROM TWIN WHERE $mine AND k % 11 = 0;
        INSERT INTO TWIN SELECT k, 1, 1, 'new' FROM generate_series(2000, 2400) k WHERE $mine;
        SAVEPOINT s;
        UPDATE TWIN SET v = -1, pad = 'undone' WHERE $mine;
        ROLLBACK TO s});
}

# With the checkpoint, recovery starts from pages that already hold the open changes.
for my $checkpoint (0, 1)
{
    my $name = "t$checkpoint";
    sql($node, create_twins($name));
    sql($node, 'BEGIN;' . changes($name, 0) . 'COMMIT');
    sql($node, 'BEGIN;' . changes($name, 1) . "PREPARE TRANSACTION 'keep'");
    sql($node, 'BEGIN;' . changes($name, 2) . "PREPARE TRANSACTION 'drop'");
    my $open = open_session($node, 'BEGIN;' . changes($name, 3));
    sql($node, 'CHECKPOINT') if $checkpoint;
    crash();
    $open->quit;

    my $changed = "SELECT string_agg(DISTINCT (k % 4)::text, ',') FROM ${name}_zheap WHERE v <> 0";
    is(sql($node, $changed), '0', "$name: only the committed changes are visible");
    twins_agree($node, $name, "$name: equal to heap after the crash");
    like(
        error_of($node, "SELECT FROM ${name}_zheap WHERE k = 1 FOR UPDATE NOWAIT"),
        qr/could not obtain lock/,
        "$name: a prepared transaction keeps its row locks");

    sql($node, 'SELECT zheap.discard_undo()');
    sql($node, "COMMIT PREPARED 'keep'; ROLLBACK PREPARED 'drop'");
    is(sql($node, $changed), '0,1', "$name: prepared transactions end either way");
    wait_until(
        $node,
        'SELECT retained_bytes = 0 FROM zheap.stat_undo',
        "$name: the worker rolls back what the crash left");
    crash();
    twins_agree($node, $name, "$name: the rollback survives another crash");
}

sql($node, create_twins('unlogged', 'UNLOGGED'));
sql($node, 'BEGIN;' . changes('unlogged', 0) . 'COMMIT; BEGIN;' . changes('unlogged', 1) . 'ROLLBACK');
$node->restart;
twins_agree($node, 'unlogged', 'an unlogged table survives a clean restart');
sql($node, 'BEGIN;' . changes('unlogged', 2) . 'COMMIT; CHECKPOINT');
crash();
is(sql($node, 'SELECT count(*) FROM unlogged_zheap'), 0, 'a crash empties an unlogged table');
sql($node, 'BEGIN;' . changes('unlogged', 0) . 'COMMIT; BEGIN;' . changes('unlogged', 1) . 'ROLLBACK');
twins_agree($node, 'unlogged', 'the emptied table works');

sql($node, create_twins('load'));
for my $round (1 .. 3)
{
    my $target = sql($node, 'SELECT pg_current_xact_id()') + 2000;
    my $load = start_load($node);
    for my $command ('CHECKPOINT', 'VACUUM load_zheap')
    {
        $node->poll_query_until('postgres', "SELECT pg_current_xact_id() > '$target'")
          or die 'the load has stopped';
        sql($node, $command);
        $target += 1000;
    }
    crash();
    $load->finish;
    twins_agree($node, 'load', "crash $round under load");
}
sql($node, 'SELECT zheap.discard_undo(); VACUUM load_zheap');
twins_agree($node, 'load', 'still equal once everything is rolled back');

$node->stop;
$node->command_ok([ 'pg_checksums', '--check', $node->data_dir ], 'every checksum is right');

done_testing();
