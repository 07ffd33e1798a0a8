# Tables that are only updated in place, or only get inserts, outlive an xid wraparound unvacuumed.
use strict;
use warnings FATAL => 'all';

use Test::More;
use ZheapTest;

# autovacuum_enabled does not stop a vacuum that is needed to prevent wraparound.
my $node = start_node('main', conf => "autovacuum_naptime = 1s\nlog_autovacuum_min_duration = 0");
sql(
    $node, q{
    CREATE TABLE updated (k int PRIMARY KEY, v int) USING zheap WITH (autovacuum_enabled = off);
    CREATE TABLE appended (hop int, k int) USING zheap WITH (autovacuum_enabled = off);
    CREATE TABLE untouched (k int) USING zheap WITH (autovacuum_enabled = off);
    CREATE TABLE rewritten (k int) USING zheap WITH (autovacuum_enabled = off);
    CREATE TABLE scratch (k int) USING heap;
    INSERT INTO updated SELECT k, 0 FROM generate_series(1, 2000) k;
    INSERT INTO untouched SELECT generate_series(1, 2000);
    INSERT INTO rewritten SELECT generate_series(1, 2000);
    ALTER TABLE rewritten ALTER k TYPE bigint});

my $state = q{
    SELECT (SELECT sum(v) FROM updated), (SELECT count(*) FROM appended),
           (SELECT count(*) FROM untouched), (SELECT count(*) FROM rewritten)};

# Each target begins a page of pg_xact, which the server then creates by itself.
my $page = 32768;
my $hop = 0;
for my $target (2**30, 2**31, 3 * 2**30, 2**32 - $page, 2**32 + 2**30)
{
    $hop++;
    sql(
        $node, qq{
        UPDATE updated SET v = v + 1;
        INSERT INTO appended SELECT $hop, generate_series(1, 2000);
        BEGIN; UPDATE updated SET v = -1; ROLLBACK});
    $node->stop;
    PostgreSQL::Test::Utils::system_or_bail('pg_resetwal', '--epoch', $target >> 32,
        '--next-transaction-id', $target % 2**32, $node->data_dir);
    $node->start;

    my $expected = join '|', 2000 * $hop, 2000 * $hop, 2000, 2000;
    is(sql($node, $state), $expected, "hop $hop: the rows are right");
    wait_until(
        $node,
        'SELECT max(age(datfrozenxid)) < 200000000 FROM pg_database',
        "hop $hop: nothing holds the databases' age back");

    # Cross the wraparound, and abort the xids that the first rows were written with.
    sql(
        $node, qq{
        DO \$\$ BEGIN
          FOR i IN 1 .. $page + 2000 LOOP
            BEGIN INSERT INTO scratch VALUES (1); RAISE division_by_zero;
            EXCEPTION WHEN division_by_zero THEN END;
          END LOOP;
        END \$\$}) if $target == 2**32 - $page;
    is(sql($node, $state), $expected, "hop $hop: and still right without the old pg_xact");
}

is(sql($node, "SELECT pg_current_xact_id() > '4294967296'"), 't', 'xids have wrapped around');
ok($node->log_contains(qr/vacuum.* of table "postgres.public.scratch"/), 'heap needed vacuums');
ok(!$node->log_contains(qr/vacuum.* of table "postgres.public.$_"/), "$_ needed none")
  for qw(updated appended untouched);

done_testing();
