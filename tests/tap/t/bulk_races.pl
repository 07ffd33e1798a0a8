# Long statements, which write in batches, race with each other and with short ones.
use strict;
use warnings FATAL => 'all';

use Test::More;
use ZheapTest;

my $node = start_node('main', purge => 1, allows_streaming => 1, conf => 'wal_keep_size = 1GB');
sql(
    $node, q{
    CREATE TABLE t (k int, v int) USING zheap WITH (trans_slots = 2, dense);
    INSERT INTO t SELECT k, 0 FROM generate_series(1, 3000) k;
    CREATE INDEX ON t (k);
    CREATE TABLE tally (n bigint);
    CREATE PROCEDURE add(modulus int, remainder int, scan int, locks int) LANGUAGE plpgsql AS $$
    DECLARE n bigint; locked bigint;
    BEGIN
      PERFORM set_config('enable_' || name, (number = scan)::text, true)
      FROM unnest('{seqscan,indexscan,bitmapscan}'::text[]) WITH ORDINALITY s (name, number);
      DISCARD PLANS;
      IF locks = 1 THEN
        EXECUTE 'SELECT sum(v) FROM (SELECT v FROM t WHERE k > 0 AND k % $1 = $2 FOR UPDATE) s'
          INTO locked USING modulus, remainder;
      END IF;
      UPDATE t SET v = v + 1 WHERE k > 0 AND k % modulus = remainder;
      GET DIAGNOSTICS n = ROW_COUNT;
      ASSERT n = 3000 / modulus;
      ASSERT locks = 0 OR locked + n = (SELECT sum(v) FROM t WHERE k % modulus = remainder);
      INSERT INTO tally VALUES (n);
    END $$});
$node->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($node, 'base', has_streaming => 1);
$standby->start;

sub records
{
    my ($setup, $statement) = @_;
    my ($records) = sql($node, "SET wal_consistency_checking = 'zheap'; $setup;
        BEGIN; EXPLAIN (ANALYZE, WAL) $statement; ROLLBACK; SELECT zheap.discard_undo()") =~ /WAL: records=(\d+)/;
    return $records;
}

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
        \set scan random(1, 3)
        \set locks random(0, 1)
        BEGIN;
        CALL add(:modulus, :remainder, :scan, :locks);
        \if :aborts
        ROLLBACK;
        \else
        COMMIT;
        \endif}
    });
my $check = q{SELECT sum(v) - (SELECT sum(n) FROM tally), (SELECT count(*) FROM zheap.verify('t')) FROM t};
is(sql($node, $check), '0|0', 'no update is lost or made twice');

for my $plan ('seqscan = on', 'bitmapscan = off', 'indexscan = off')
{
    for my $statement ('UPDATE t SET v = v + 1 WHERE k > 0', 'DELETE FROM t WHERE k > 0', 'SELECT FROM t WHERE k > 0 FOR UPDATE')
    {
        cmp_ok(records("SET enable_seqscan = off; SET enable_$plan", $statement), '<', 1000, "$statement, $plan, is batched");
    }
}
cmp_ok(records('', 'INSERT INTO t SELECT -k, v FROM t'), '<', 3000 + 1000, 'an INSERT has little WAL but its entries');
cmp_ok(records('CREATE TABLE bare (LIKE t) USING zheap', 'INSERT INTO bare TABLE t'), '<', 1000, 'and less without an index');
$node->wait_for_catchup($standby);
is(sql($standby, $check), '0|0', 'the standby has replayed it all');

done_testing();
