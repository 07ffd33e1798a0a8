# pg_dump and pg_restore keep a table's rows, access method and options.
use strict;
use warnings FATAL => 'all';

use Test::More;
use ZheapTest;

my $node = start_node('main');
sql(
    $node, create_twins('t') . q{
    ALTER TABLE t_zheap SET (trans_slots = 16, fillfactor = 80);
    CREATE TABLE created (k int) USING zheap WITH (trans_slots = 8, fillfactor = 60);
    INSERT INTO created VALUES (1);
    CREATE TABLE parent (k int) PARTITION BY LIST (k);
    CREATE TABLE child PARTITION OF parent DEFAULT USING zheap WITH (trans_slots = 2);
    INSERT INTO parent VALUES (1);
    CREATE MATERIALIZED VIEW summary USING zheap WITH (trans_slots = 6) AS SELECT count(*) FROM t_zheap;
    BEGIN; DELETE FROM t_zheap; ROLLBACK});

# The page shows that the option is in force, and not merely stored.
my $options = q{
    SELECT relname, s.trans_slots, fillfactor, (zheap.page_header(relid, 0)).trans_slots
    FROM zheap.stat_slots s JOIN zheap.stat_fragmentation USING (relid, relname) ORDER BY relname};
my $everything = "child|2|100|2\ncreated|8|60|8\nsummary|6|100|6\nt_zheap|16|80|16";

sub dump_to
{
    my ($name, @options) = @_;
    my $file = $node->basedir . "/$name.dump";
    sql($node, "CREATE DATABASE $name");
    $node->command_ok([ 'pg_dump', "--file=$file", @options, 'postgres' ], "dump: $name");
    return $file;
}

sub run_script
{
    my ($name, $file) = @_;
    $node->command_ok([ 'psql', '-X', '--set=ON_ERROR_STOP=1', "--file=$file", $name ],
        "restore: $name");
}

run_script('plain', dump_to('plain'));
$node->command_ok(
    [ 'pg_restore', '--exit-on-error', '--jobs=2', '--dbname=custom', dump_to('custom', '-Fc') ],
    'restore: custom');
for my $database (qw(plain custom))
{
    is(sql($node, $options, $database), $everything, "$database: the options are kept");
    twins_agree($node, 't', "$database: the rows are kept", $database);
}

my $file = dump_to('single', '--table=t_zheap', '--table=t_heap');
sql($node, 'CREATE EXTENSION zheap', 'single');
run_script('single', $file);
is(sql($node, $options, 'single'), 't_zheap|16|80|16', 'a dump of chosen tables keeps the options');
twins_agree($node, 't', 'and the rows', 'single');

done_testing();
