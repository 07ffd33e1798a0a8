# Files in format version 1 must open in every later release.
#
# fixtures/format-1.tar.gz has the files of three tables, a TOAST table and undo, from a
# little-endian server, and the part of pg_xact that they need. They are put into a new cluster, so
# they serve every server version. ZHEAP_NEW_FIXTURE=path makes such an archive, for a new format.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use Test::More;
use ZheapTest;

my $node = start_node('main', conf => "autovacuum = off\nzheap.max_workers = 0");
my $data = $node->data_dir;
my $first_xid = 1024 * 1024;

sub reset_counters
{
    system_or_bail('pg_resetwal', @_, $data);
    return;
}

# Undo names tables by their file, and rows name their TOAST table, so the OIDs must be the same.
sub create_with_oid
{
    my ($oid, $sql) = @_;
    $node->stop;
    reset_counters('--next-oid', $oid);
    $node->start;
    sql($node, $sql);
    return;
}

my $columns = '(k int, v int8, note text, doc text)';
create_with_oid(100_000, "CREATE TABLE rows_zheap $columns USING zheap WITH (trans_slots = 1)");
create_with_oid(200_000, 'CREATE TABLE dense USING zheap WITH (dense) AS SELECT 0 AS k WHERE false');
create_with_oid(300_000, 'CREATE TABLE hurt USING zheap AS SELECT 0 AS k WHERE false');
sql($node, "CREATE TABLE rows_heap $columns; CREATE INDEX ON rows_zheap (k)");
my %files = map { $_ => sql($node, "SELECT pg_relation_filepath('$_')") } qw(rows_zheap dense hurt zheap.undo pg_toast.pg_toast_100000);
$files{xact} = 'pg_xact/0001';

my $load = q{
    INSERT INTO TWIN SELECT k, k, CASE WHEN k % 5 > 0 THEN repeat('n', k % 40) END,
      CASE k WHEN 7 THEN repeat('compressed', 500) WHEN 8 THEN (SELECT string_agg(md5(n::text), '') FROM generate_series(1, 200) n) END
    FROM generate_series(1, 600) k};
my @changes = (
    'UPDATE TWIN SET v = v * 1000 WHERE k % 3 = 0',
    q{UPDATE TWIN SET note = '' WHERE k % 4 = 0},
    'UPDATE TWIN SET k = -k WHERE k % 50 = 1',
    'DELETE FROM TWIN WHERE k % 11 = 0',
    q{BEGIN; UPDATE TWIN SET v = 1 WHERE k = 2; PREPARE TRANSACTION 'a';
      BEGIN; UPDATE TWIN SET v = 2 WHERE k = 3; PREPARE TRANSACTION 'b';
      BEGIN; SELECT FROM TWIN WHERE k = 4 FOR SHARE; DELETE FROM TWIN WHERE k = 5; PREPARE TRANSACTION 'c';
      COMMIT PREPARED 'a'; COMMIT PREPARED 'b'; ROLLBACK PREPARED 'c'},
    q{BEGIN; UPDATE TWIN SET v = 0, note = 'aborted' WHERE k > 300; INSERT INTO TWIN VALUES (0); ROLLBACK});

sub write_fixture
{
    my ($archive) = @_;
    $node->stop;
    append_to_file("$data/$files{xact}", "\0" x 8192);
    reset_counters('--next-transaction-id', $first_xid);
    $node->start;
    sql($node, 'INSERT INTO hurt VALUES (1); BEGIN; DELETE FROM hurt; ROLLBACK');
    overwrite($node, [ 'hurt', 0, 24, "\x10\x80\x10\x00" ]);
    error_of($node, ($load =~ s/TWIN/rows_zheap/gr) . '; SELECT zheap.discard_undo()');

    my $reader = open_reader($node);
    sql($node, 'INSERT INTO dense SELECT generate_series(1, 900); SELECT zheap.discard_undo(force => true); VACUUM FULL dense');
    $files{dense} = sql($node, q{SELECT pg_relation_filepath('dense')});
    sql($node, s/TWIN/rows_zheap/gr) for @changes;
    $reader->quit;
    $node->stop;

    my $folder = PostgreSQL::Test::Utils::tempdir;
    system_or_bail('cp', "$data/$files{$_}", "$folder/$_") for keys %files;
    system_or_bail('tar', '--create', '--gzip', '--owner=0', '--group=0', "--file=$archive", "--directory=$folder", sort keys %files);
    $node->start;
    return;
}

sub install_fixture
{
    my $folder = PostgreSQL::Test::Utils::tempdir;
    my $checksums = sql($node, 'SHOW data_checksums');
    $node->stop;
    # The pages have no checksums, which from 18 are the default.
    system_or_bail('pg_checksums', '--disable', '--no-sync', $data) if $checksums eq 'on';
    system_or_bail('tar', '--extract', '--file=fixtures/format-1.tar.gz', "--directory=$folder");
    system_or_bail('cp', "$folder/$_", "$data/$files{$_}") for keys %files;
    reset_counters('--next-transaction-id', $first_xid + 1000, '--next-wal-file', '000000010000000100000000');
    $node->start;
    sql($node, 'REINDEX TABLE rows_zheap');
    return;
}

$ENV{ZHEAP_NEW_FIXTURE} ? write_fixture($ENV{ZHEAP_NEW_FIXTURE}) : install_fixture();
sql($node, s/TWIN/rows_heap/gr) for $load, @changes;

sub check
{
    my ($when) = @_;
    my ($heap, $zheap) = map { sql($node, "SELECT k, v, note, md5(doc) FROM rows_$_ ORDER BY k") } qw(heap zheap);
    ok($heap eq $zheap && $heap =~ tr/\n// > 500, "the rows are right $when");
    is(sql($node, 'SELECT sum(k), max(ctid) FROM dense'), '405450|(1,227)', "and the dense ones $when");
    is(sql($node, q{SELECT count(*) FROM (SELECT FROM zheap.verify('rows_zheap') UNION ALL SELECT FROM zheap.verify_undo()) f}),
        0, "verify finds nothing $when");
    like(error_of($node, 'TABLE hurt'), qr/in quarantine/, "the quarantine holds $when");
    return;
}

check('as stored');
is( sql($node, q{SELECT string_agg(DISTINCT operation, ' ') FROM zheap.page_summary('rows_zheap'), zheap.page_undo('rows_zheap', blkno)}),
    'delete insert lock move update', 'undo has every kind of record');
is(sql($node, q{SELECT count(*) > 0 FROM zheap.page_slots('rows_zheap', 0) WHERE is_overflow AND status = 'aborted'}),
    't', 'and an overflow slot to roll back');
is(sql($node, q{SELECT string_agg(attrs[2], ' ') FROM rows_zheap t, zheap.row_versions('rows_zheap', t.ctid) WHERE k = 3}),
    '2 3000 3', 'old versions are read');
sql($node, 'SELECT zheap.discard_undo(); VACUUM rows_zheap');
is(undo_bytes($node, 'retained'), 0, 'undo is rolled back and discarded');
check('afterwards');

done_testing();
