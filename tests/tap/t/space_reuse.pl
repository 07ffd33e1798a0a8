# With autovacuum off, steady inserts and deletes stop growing a table that has no index.
use strict;
use warnings FATAL => 'all';

use Test::More;
use ZheapTest;

my $node = start_node('main', conf => 'autovacuum = off');
sql($node, 'CREATE TABLE queue (round int, k int, body text) USING zheap');
sql($node, 'CREATE TABLE scattered (LIKE queue) USING zheap');

# Rows leave the queue in the order they came, and the other table from all its pages at once.
my %leaving = (queue => 'round = ROUND - 5', scattered => 'round + k % 9 < ROUND');

my %size;
for my $round (1 .. 40)
{
    for my $table (sort keys %leaving)
    {
        $size{$table}[$round] = sql(
            $node, qq{
            INSERT INTO $table SELECT $round, k, repeat('b', k % 80) FROM generate_series(1, 1800) k;
            DELETE FROM $table WHERE @{[ $leaving{$table} =~ s/ROUND/$round/r ]};
            SELECT pg_relation_size('$table')});
    }
    $node->poll_query_until('postgres', 'SELECT retained_bytes = 0 FROM zheap.stat_undo')
      or die 'undo is not discarded';
}

for my $table (sort keys %leaving)
{
    is(sql($node, "SELECT count(*) FROM $table"), 9000, "$table has five rounds' worth of rows");
    # Without reuse it would double. Rows of mixed widths never pack quite the same way twice.
    cmp_ok($size{$table}[40], '<=', 1.05 * $size{$table}[20], "$table has stopped growing");
}
is(sql($node, 'SELECT sum(vacuum_count + autovacuum_count) FROM pg_stat_user_tables'),
    0, 'with no vacuum');

done_testing();
