# Logical replication from and into zheap tables.
use strict;
use warnings FATAL => 'all';

use Test::More;
use ZheapTest;

# So little memory makes large transactions stream before they end.
my $publisher = start_node(
    'publisher',
    allows_streaming => 'logical',
    conf => 'logical_decoding_work_mem = 64kB');
my $subscriber = start_node('subscriber', purge => 1, conf => 'wal_retrieve_retry_interval = 100ms');

# On the subscriber the twins of "load" swap access methods. Those of "keyless" keep theirs.
my $keyless = on_twins(
    'keyless', q{
    ALTER TABLE TWIN DROP CONSTRAINT TWIN_pkey, REPLICA IDENTITY FULL});
sql($_, create_twins('load') . create_twins('keyless') . $keyless) for $publisher, $subscriber;
sql(
    $subscriber, q{
    TRUNCATE load_heap, load_zheap, keyless_heap, keyless_zheap;
    ALTER TABLE load_heap SET ACCESS METHOD zheap;
    ALTER TABLE load_zheap SET ACCESS METHOD heap});

sql($publisher, 'CREATE PUBLICATION everything FOR ALL TABLES');
my $connstr = $publisher->connstr . ' dbname=postgres';
sql($subscriber,
    "CREATE SUBSCRIPTION copy CONNECTION '$connstr' PUBLICATION everything WITH (streaming = on)");
$subscriber->wait_for_subscription_sync($publisher, 'copy');

sub replicated
{
    my ($name, $what) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    my $digest = "SELECT count(*), md5(string_agg(t::text, '' ORDER BY t::text)) FROM TWIN t";
    my $expected = sql($publisher, $digest =~ s/TWIN/${name}_heap/r);
    $publisher->wait_for_catchup('copy');
    is(sql($subscriber, on_twins($name, $digest)), "$expected\n$expected", "$name: $what");
    twins_agree($subscriber, $name, "$name: by every scan");
}

replicated($_, 'the first copy') for qw(load keyless);
run_load($publisher, 200);
replicated('load', 'a concurrent load');

my @steps = (
    'a TOASTed value that stays' => 'UPDATE TWIN SET v = v + 1 WHERE k % 100 = 0',
    'a TOASTed value that changes' => "UPDATE TWIN SET pad = repeat('n', 7000) WHERE k % 200 = 0",
    'a new key' => 'UPDATE TWIN SET k = k + 100000 WHERE k % 50 = 0',
    'a delete' => 'DELETE FROM TWIN WHERE k % 20 = 0',
    'COPY' => copy_rows(5001, 6000),
    'a streamed transaction with a rolled back part' => q{
        BEGIN; UPDATE TWIN SET v = v + 1;
        SAVEPOINT s; DELETE FROM TWIN; ROLLBACK TO s; COMMIT},
    'a streamed rollback' => 'BEGIN; UPDATE TWIN SET v = -1; ROLLBACK',
    'a rewrite' => 'VACUUM FULL TWIN; UPDATE TWIN SET g = 3 WHERE k < 30',
    'TRUNCATE' => "TRUNCATE TWIN; INSERT INTO TWIN VALUES (1, 1, 1, NULL)");
while (my ($what, $sql) = splice @steps, 0, 2)
{
    for my $name (qw(load keyless))
    {
        # From 18 the apply worker reads the xmin of local rows, which goes with their undo.
        sql($subscriber, 'SELECT zheap.discard_undo()');
        sql($publisher, on_twins($name, $sql));
        replicated($name, $what);
    }
}

done_testing();
