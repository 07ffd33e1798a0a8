# Under pgbench no job is claimed twice, and no update is lost.
use strict;
use warnings FATAL => 'all';

use Test::More;
use ZheapTest;

my $node = start_node('main', purge => 1);
my ($clients, $transactions) = (8, 150);
my $total = $clients * $transactions;

sub bench
{
    my ($name, $script) = @_;
    $node->pgbench(
        "--no-vacuum --client=$clients --transactions=$transactions --max-tries=100000",
        0, [qr{processed: $total/$total}], [qr/^$/], $name, { $name =~ s/\W/_/gr => $script });
}

my $next = 'FROM job WHERE owner IS NULL ORDER BY id LIMIT';
my $take = 'UPDATE job SET owner = :client_id WHERE';
my %claims = (
    'by key' => "$take id = (SELECT id $next 1 FOR UPDATE SKIP LOCKED)",
    'by ctid' => "$take ctid = (SELECT ctid $next 1 FOR UPDATE SKIP LOCKED)",
    'by ctid, without a lock' => "$take ctid = (SELECT ctid $next 1)",
    'by ctid, deleting' =>
      "DELETE FROM job WHERE ctid IN (SELECT ctid $next 2 FOR UPDATE SKIP LOCKED)");

# Older TID scans do not recheck ctid after a wait, on heap either; sequential scans always did.
my $tidscan = $ENV{ZHEAP_TEST_OLD_RECHECKS} ? 'off' : 'on';

for my $name (sort keys %claims)
{
    sql(
        $node, qq{
        DROP TABLE IF EXISTS job, claim;
        CREATE TABLE job (id int PRIMARY KEY, owner int) USING zheap;
        CREATE TABLE claim (id int) USING heap;
        INSERT INTO job SELECT generate_series(1, 2 * $total);
        ANALYZE job});
    bench(
        $name, qq{
        \\set ending random(1, 10)
        BEGIN;
        SET LOCAL enable_tidscan = $tidscan;
        WITH mine AS ($claims{$name} RETURNING id) INSERT INTO claim TABLE mine;
        \\if :ending = 1
          ROLLBACK;
        \\else
          COMMIT;
        \\endif
        });
    my ($claimed, $distinct, $left) = split /\|/, sql($node,
        'SELECT count(*), count(DISTINCT id), (SELECT count(*) FROM job WHERE owner IS NULL) FROM claim');
    cmp_ok($claimed, '>=', $transactions / 2, "$name: jobs were claimed");
    is($distinct, $claimed, "$name: none twice");
    is($claimed + $left, 2 * $total, "$name: none lost");
}

# xmin is an error once the row's undo is gone, and then any update makes it known again.
sql(
    $node, q{
    CREATE TABLE counter (id int PRIMARY KEY, n int, pad text) USING zheap;
    CREATE PROCEDURE optimistic_increment(key int) LANGUAGE plpgsql AS $$
    DECLARE seen record;
    BEGIN
      LOOP
        SELECT xmin, n INTO seen FROM counter WHERE id = key;
        UPDATE counter SET n = seen.n + 1 WHERE id = key AND xmin = seen.xmin;
        EXIT WHEN FOUND;
      END LOOP;
    EXCEPTION WHEN object_not_in_prerequisite_state THEN
      UPDATE counter SET n = n + 1 WHERE id = key;
    END $$});

my $read = 'SELECT n FROM counter WHERE id = :id';
my $write = "\\gset\nUPDATE counter SET n = :n + 1 WHERE id = :id; COMMIT;";
my %increments = (
    'update' => 'UPDATE counter SET n = n + 1 WHERE id = :id;',
    'update that changes the width' =>
      "UPDATE counter SET n = n + 1, pad = repeat('p', n * 37 % 1900) WHERE id = :id;",
    'upsert' =>
      'INSERT INTO counter VALUES (:id, 1) ON CONFLICT (id) DO UPDATE SET n = counter.n + 1;',
    'merge' =>
      'MERGE INTO counter USING (SELECT) s ON id = :id WHEN MATCHED THEN UPDATE SET n = n + 1;',
    'read for update' => "BEGIN; $read FOR UPDATE $write",
    'repeatable read' => "BEGIN ISOLATION LEVEL REPEATABLE READ; $read $write",
    'serializable' => "BEGIN ISOLATION LEVEL SERIALIZABLE; $read $write",
    'optimistic lock on xmin' => 'CALL optimistic_increment(:id);');
if ($ENV{ZHEAP_TEST_OLD_RECHECKS})
{
    diag 'skipping MERGE: heap itself gets its races wrong on this server';
    delete $increments{merge};
}
for my $name (sort keys %increments)
{
    sql($node, 'TRUNCATE counter; INSERT INTO counter SELECT generate_series(1, 5), 0');
    bench($name, "\\set id random(1, 5)\n$increments{$name}\n");
    is(sql($node, 'SELECT count(*), sum(n) FROM counter'), "5|$total", "$name: no update is lost");
}

done_testing();
