# Long statements, which write in batches, race with each other and with short ones.
use strict;
use warnings FATAL => 'all';

use Test::More;
use ZheapTest;

my $node = start_node('main', allows_streaming => 1, conf => 'wal_keep_size = 1GB');
sql(
    $node, q{
    CREATE TABLE t (k int, v int) USING zheap WITH (trans_slots = 2, dense);
    INSERT INTO t SELECT k, 0 FROM generate_series(1, 3000) k;
    CREATE TABLE tally (n bigint);
    CREATE PROCEDURE add(modulus int, remainder int) LANGUAGE plpgsql AS $$
    DECLARE n bigint;
    BEGIN
      UPDATE t SET v = v + 1 WHERE k % modulus = remainder;
      GET DIAGNOSTICS n = ROW_COUNT;
      ASSERT n = 3000 / modulus;
      INSERT INTO tally VALUES (n);
    END $$});
$node->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($node, 'base', has_streaming => 1);
$standby->start;

# All take their rows in the table's order, so there is no deadlock either.
$node->pgbench(
    '--no-vacuum --client=6 --transactions=25 --random-seed=1',
    0, [qr/processed: 150\/150/], [qr/^(pgbench: setting random seed to 1\n)?$/],
    'racing updates',
    {
        'bulk_races.sql' => q{
        \set kind random(0, 3)
        \set modulus case when :kind = 0 then 1000 when :kind = 1 then 10 when :kind = 2 then 3 else 2 end
        \set remainder random(0, :modulus - 1)
        \set aborts random(1, 5) = 1
        BEGIN;
        CALL add(:modulus, :remainder);
        \if :aborts
        ROLLBACK;
        \else
        COMMIT;
        \endif}
    });
my $check = q{SELECT sum(v) - (SELECT sum(n) FROM tally), (SELECT count(*) FROM zheap.verify('t')) FROM t};
is(sql($node, $check), '0|0', 'no update is lost or made twice');


for my $statement ('UPDATE t SET v = v + 1', 'INSERT INTO t TABLE t', 'DELETE FROM t')
{
    my ($records) = sql($node, "SET wal_consistency_checking = 'zheap';
        BEGIN; EXPLAIN (ANALYZE, WAL) $statement; ROLLBACK; SELECT zheap.discard_undo()") =~ /WAL: records=(\d+)/;
    cmp_ok($records, '<', 1000, "$statement writes in batches");
}
$node->wait_for_catchup($standby);
is(sql($standby, $check), '0|0', 'the standby has replayed it all');

done_testing();
