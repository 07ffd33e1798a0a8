# Damaged pages: what is refused, what goes on, and that no aborted change ever looks committed.
use strict;
use warnings FATAL => 'all';

use Test::More;
use ZheapTest;

# Without a worker, aborted changes are still on their pages at the restart.
my $settings = "autovacuum = off\nzheap.max_workers = 0";
my $node = start_node('main', conf => $settings);
my $magic = 8190;

sub create
{
    for my $table (@_)
    {
        sql(
            $node, qq{
            CREATE TABLE $table (k int PRIMARY KEY, v int, pad text) USING zheap WITH (trans_slots = 1);
            INSERT INTO $table SELECT k, 0, repeat('p', 68) FROM generate_series(1, 400) k});
    }
    sql($node, 'SELECT zheap.discard_undo()');
    return;
}

# Returns the bytes still retained.
sub discard
{
    error_of($node, 'SELECT zheap.discard_undo()');
    return undo_bytes($node, 'retained');
}

sub faults
{
    return sql($node, "SELECT relid::regclass, blkno, offnum FROM zheap.verify('$_[0]') ORDER BY 1, 2, 3");
}

sub quarantined
{
    return sql($node, 'SELECT quarantined_pages FROM zheap.stat_undo');
}

sub undo_block_of
{
    return sql($node, "SELECT split_part(undo_ptr, ':', 1) FROM zheap.page_undo('$_[0]', $_[1]) LIMIT 1");
}

# One bad line pointer on a page that is due for rollback. A page has 95 rows.
create('hurt', 'sound');
sql($node, 'BEGIN; UPDATE hurt SET v = 1; UPDATE sound SET v = 1; ROLLBACK');
overwrite($node, [ 'hurt', 1, 24, "\x10\x80\x10\x00" ]);
like(
    error_of($node, '\set VERBOSITY verbose' . "\nSELECT sum(v) FROM hurt"),
    qr/XX001: block 1 of relation "hurt" is damaged/,
    'the error names the relation and block');
is(discard(), 0, 'a damaged table page does not stop the discard');
is(sql($node, 'SELECT sum(v) FROM sound'), 0, 'nor the rollback of another table');
is(sql($node, 'SELECT v FROM hurt WHERE k = 350'), 0, 'nor of its own other pages');
like(error_of($node, 'SELECT v FROM hurt WHERE k = 150'), qr/in quarantine/, 'its aborted rows are not shown');
$node->stop('immediate');
$node->start;
like(error_of($node, 'UPDATE hurt SET v = 2 WHERE k = 150'), qr/in quarantine/, 'after a crash either');
is(faults('hurt'), 'hurt|1|', 'verify goes on past the page');
is(sql($node, q{SELECT array_agg(blkno) FROM zheap.page_summary('hurt') WHERE is_damaged}), '{1}', 'so does the summary');
is(sql($node, q{SELECT length(zheap.page_image('hurt', 1))}), 8192, 'and the raw page can be had');
is(sql($node, q{CREATE TABLE saved (LIKE hurt INCLUDING ALL); SELECT blkno, offnum FROM zheap.salvage('hurt', 'saved')}),
    '1|', 'salvage lists the page');
is(sql($node, 'SELECT count(*), sum(v) FROM saved'), '305|0', 'and saves the rest');
is(sql($node, 'SELECT corruption_errors > 0 FROM zheap.stat_undo'), 't', 'the errors are counted');
sql($node, 'BEGIN; DROP TABLE hurt; SELECT zheap.discard_undo(); ROLLBACK');
is(quarantined(), 1, 'a DROP that is rolled back leaves the quarantine');
sql($node, 'DROP TABLE hurt; SELECT zheap.discard_undo()');
is(quarantined(), 0, 'one that commits ends it');

# A damaged undo page, with the only records of an aborted transaction. Each session has its own page.
create('orphan');
sql($node, 'BEGIN; UPDATE orphan SET v = 1 WHERE k = 250; ROLLBACK');
sql($node, 'BEGIN; UPDATE sound SET v = 1; ROLLBACK');
my $block = undo_block_of('orphan', 2);
overwrite($node, [ 'zheap.undo', $block, $magic, 'xx' ]);
like(
    error_of($node, 'SELECT v FROM orphan WHERE k = 250'),
    qr/in block $block of relation "zheap.undo"/,
    'the error names the undo block');
is(sql($node, 'SELECT relid::regclass, blkno FROM zheap.verify_undo()'), "zheap.undo|$block", 'so does verify_undo');
is(discard(), 0, 'a damaged undo page does not stop the discard');
is(sql($node, 'SELECT sum(v) FROM sound'), 0, 'nor other rollbacks');
like(error_of($node, 'SELECT v FROM orphan WHERE k = 250'), qr/in quarantine/, 'the page that it named is found');
is(quarantined(), 1, 'and no other');
is(sql($node, 'SELECT count(*) FROM zheap.verify_undo()'), 0, 'the undo page is repaired');
overwrite($node, [ 'zheap.undo', 0, 24, 'xx' ]);
discard();
like(error_of($node, 'SELECT v FROM orphan WHERE k = 250'), qr/in quarantine/, 'the quarantine outlasts the meta page');
sql($node, 'DROP TABLE orphan');

# An undo page of zeroes, and a file that has lost its end, look like free space.
for my $cut (0, 1)
{
    create('orphan');
    sql($node, 'BEGIN; UPDATE orphan SET v = 1 WHERE k = 250; ROLLBACK');
    $block = undo_block_of('orphan', 2);
    my $file = $node->data_dir . '/' . sql($node, q{SELECT pg_relation_filepath('zheap.undo')});
    overwrite($node, [ 'zheap.undo', $block, 0, "\0" x 8192 ]);
    truncate $file, $block * 8192 or die $! if $cut;
    is(sql($node, 'SELECT min(blkno) FROM zheap.verify_undo()'), $block, 'verify_undo finds lost undo');
    is(discard(), 0, 'the discard goes on');
    like(error_of($node, 'SELECT v FROM orphan WHERE k = 250'), qr/in quarantine/, 'and the aborted row stays hidden');
    sql($node, 'DROP TABLE orphan');
}

# A damaged undo page while its writer may still commit, which makes the undo needless.
sql($node, q{BEGIN; UPDATE sound SET v = 5 WHERE k = 1; PREPARE TRANSACTION 'open'});
overwrite($node, [ 'zheap.undo', undo_block_of('sound', 0), $magic, 'xx' ]);
discard();
is(sql($node, q{COMMIT PREPARED 'open'; SELECT sum(v) FROM sound}), 5, 'a commit needs no undo');
is(discard() . ' ' . quarantined(), '0 0', 'and nothing goes into quarantine');

# A record that names no file. It has a byte each for kind and offset, 2 for its xid, then 3 more.
create('orphan');
sql($node, 'BEGIN; DELETE FROM orphan WHERE k = 1; ROLLBACK');
$block = undo_block_of('orphan', 0);
my $start = sql($node, "SELECT 8192 - used_bytes + 26 FROM zheap.undo_pages() WHERE blkno = $block AND NOT is_unlogged");
overwrite($node, [ 'zheap.undo', $block, $start + 7, "\x80\x80\0" ]);
is(discard() . ' ' . quarantined(), '0 1', 'a record without a file is damage');
sql($node, 'DROP TABLE orphan');

# A damaged overflow page, with the slot of an aborted transaction.
create('crowded');
sql($node, "BEGIN; UPDATE crowded SET v = 1 WHERE k = $_; PREPARE TRANSACTION 'p$_'") for 1, 2;
$block = sql($node, q{SELECT blkno FROM zheap.undo_pages() WHERE kind = 'overflow'});
sql($node, q{COMMIT PREPARED 'p1'; ROLLBACK PREPARED 'p2'});
overwrite($node, [ 'zheap.undo', $block, $magic, 'xx' ]);
is(discard(), 0, 'a damaged overflow page does not stop the discard');
like(error_of($node, 'SELECT v FROM crowded WHERE k = 2'), qr/in quarantine/, 'and its table page is refused');
sql($node, 'DROP TABLE crowded; SELECT zheap.discard_undo()');

# The meta page, with a wrong mark and with zeroes.
for my $damage ([ 24, "\xff\xff\xff" ], [ 0, "\0" x 8192 ])
{
    sql($node, 'BEGIN; UPDATE sound SET v = 9; ROLLBACK');
    overwrite($node, [ 'zheap.undo', 0, @$damage ]);
    my (undef, $sum) = $node->psql('postgres', 'SELECT sum(v) FROM sound');
    is($sum, 5, 'tables are read without the meta page');
    is(discard(), 0, 'the discard goes on');
    is(sql($node, 'SELECT sum(v) FROM sound UNION ALL SELECT count(*) FROM zheap.verify_undo()'), "5\n0", 'and rebuilds it');
}

# Damage that only verify finds. The first row of a page is last, before one slot and the tail.
create('subtle');
sql($node, q{CREATE TABLE toasted (t text) USING zheap; ALTER TABLE toasted ALTER t SET STORAGE EXTERNAL;
    INSERT INTO toasted VALUES (repeat('t', 5000)), ('short'); SELECT zheap.discard_undo()});
my $first_row = 8192 - 24 - 16 - 81;
overwrite(
    $node,
    [ 'subtle', 0, $first_row + 4, pack('l', 7777) ],
    [ 'subtle', 1, $first_row + 12, "\x05" ],
    [ 'subtle', 2, $first_row + 20, "\0" ],
    [ 'subtle', 3, 24, "\0\0\0\0" ],
    [ sql($node, q{SELECT reltoastrelid::regclass FROM pg_class WHERE relname = 'toasted'}), 0, $magic, 'xx' ]);
is( sql($node, q{SELECT blkno, offnum, msg FROM zheap.verify('subtle') ORDER BY 1, 2, 3}),
    join("\n",
        '0|1|index "subtle_pkey" has no entry for the row',
        '1|1|block 1 of relation "subtle" is damaged: the values of row 1 do not fill it',
        '2|1|block 2 of relation "subtle" is damaged: column 3 of row 1 is not valid text',
        '3||its rows overlap, or leave gaps',
        '||an entry points to row (0,1), which has another key',
        '||an entry points to row (3,1), which is free'),
    'verify checks rows and indexes against each other');
is(faults('toasted'), 'toasted|0|1', 'and out-of-line values');
is(sql($node, q{CREATE TABLE kept (t text); SELECT offnum FROM zheap.salvage('toasted', 'kept'); TABLE kept}),
    "1\nshort", 'salvage skips single rows');
$node->stop;

# With checksums, and a worker.
$node = start_node('checked', extra => ['--data-checksums'], conf => $settings);
create('hurt', 'sound');
sql($node, 'BEGIN; UPDATE hurt SET v = 1 WHERE k = 150; UPDATE sound SET v = 1; ROLLBACK');
sql($node, 'UPDATE hurt SET v = 3 WHERE k = 1');
$block = undo_block_of('hurt', 0);
$node->append_conf('postgresql.conf', 'zheap.max_workers = 1');
overwrite($node, [ 'hurt', 1, 5000, 'xx' ], [ 'zheap.undo', $block, 8100, 'xx' ], [ 'zheap.undo', 0, 30, 'xx' ]);
wait_until($node, 'SELECT retained_bytes = 0 FROM zheap.stat_undo', 'the worker gets past bad checksums');
is(quarantined(), 1, 'with one page in quarantine');
is(sql($node, 'SELECT sum(v) FROM sound UNION ALL SELECT v FROM hurt WHERE k = 1'), "0\n3", 'and the right rows');
like(
    error_of($node, 'SELECT sum(v) FROM hurt'),
    qr/invalid page.*while reading block 1 of relation "hurt"/s,
    "the server's error gets the table's name");
like((($node->psql('postgres', q{SELECT blkno, msg FROM zheap.verify('hurt')}))[1]), qr/^1\|invalid page[^\n]*$/, 'verify lists it');
is(sql($node, q{SELECT substr(zheap.page_image('hurt', 1), 5001, 2)}), '\x7878', 'its image comes from the file');

done_testing();
