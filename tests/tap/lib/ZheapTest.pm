# What the TAP tests share: servers with zheap, and twin tables with heap as the oracle.
package ZheapTest;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';
use IPC::Run;
use PostgreSQL::Test::Cluster;
use Test::More;

our @EXPORT = qw(start_node sql error_of open_session wait_until undo_bytes
  open_reader attempt overwrite
  create_twins on_twins copy_rows twin_differences twins_agree start_load run_load);

# Takes the options of Cluster::init, conf for more settings, and purge for an eager one. Without
# that there is none, as most tests stage the state of pages.
sub start_node
{
    my ($name, %options) = @_;
    my $conf = delete $options{conf} // '';
    my $purge = delete $options{purge} ? 'on' : 'off';
    my $node = PostgreSQL::Test::Cluster->new($name);
    $node->init(%options);
    $node->append_conf(
        'postgresql.conf', qq{
        shared_preload_libraries = 'zheap'
        zheap.worker_naptime = 100ms
        zheap.purge = $purge
        zheap.purge_delay = 100ms
        shared_buffers = 32MB
        max_connections = 30
        max_prepared_transactions = 20
        max_worker_processes = 16
        log_statement = none
        $conf});
    $node->start;
    sql($node, 'CREATE EXTENSION zheap');
    return $node;
}

sub sql
{
    my ($node, $sql, $database) = @_;
    return $node->safe_psql($database // 'postgres', $sql);
}

sub error_of
{
    my ($node, $sql, $database) = @_;
    my (undef, undef, $stderr) = $node->psql($database // 'postgres', $sql);
    return $stderr;
}

# A connection that has run $sql and stays open.
sub open_session
{
    my ($node, $sql, %options) = @_;
    my $session = $node->background_psql('postgres', %options);
    $session->query_safe($sql);
    return $session;
}

# A REPEATABLE READ session with a snapshot, for attempt().
sub open_reader
{
    my ($node) = @_;
    return open_session(
        $node, q{
        CREATE FUNCTION pg_temp.try(query text, OUT result text) LANGUAGE plpgsql AS
          $$ BEGIN EXECUTE query INTO result; EXCEPTION WHEN OTHERS THEN result := SQLSTATE; END $$;
        BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1});
}

# The query's value, or the SQLSTATE of its error.
sub attempt
{
    my ($session, $query) = @_;
    return $session->query_safe("SELECT pg_temp.try(\$q\$$query\$q\$)");
}

# Restarts the server, with bytes overwritten meanwhile. Each damage is [relation, block, place, bytes].
sub overwrite
{
    my ($node, @damages) = @_;
    my @paths = map { sql($node, "SELECT pg_relation_filepath('$_->[0]')") } @damages;
    $node->stop;
    for my $damage (@damages)
    {
        my (undef, $block, $place, $bytes) = @$damage;
        open my $file, '+<:raw', $node->data_dir . '/' . shift @paths or die $!;
        seek $file, $block * 8192 + $place, 0 or die $!;
        print $file $bytes;
        close $file or die $!;
    }
    $node->start;
    return;
}

# A test that passes once the query is true.
sub wait_until
{
    my ($node, $query, $name) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    return ok($node->poll_query_until('postgres', $query), $name);
}

sub undo_bytes
{
    my ($node, $kind) = @_;
    return sql($node, "SELECT ${kind}_bytes FROM zheap.stat_undo");
}

# Repeats $sql for both twins of $name, which it calls TWIN. In it, AM is the access method.
sub on_twins
{
    my ($name, $sql) = @_;
    return join '', map { ($sql =~ s/TWIN/${name}_$_/gr =~ s/\bAM\b/$_/gr) . ";\n" } qw(zheap heap);
}

# The SQL that makes twins of 1000 rows, some with a TOASTed value.
sub create_twins
{
    my ($name, $persistence) = @_;
    $persistence //= '';
    return on_twins(
        $name, qq{
        CREATE $persistence TABLE TWIN (k int PRIMARY KEY, g int, v int, pad text) USING AM;
        ALTER TABLE TWIN ALTER pad SET STORAGE EXTERNAL;
        CREATE INDEX ON TWIN (g);
        INSERT INTO TWIN
        SELECT k, k % 10, 0, repeat('p', CASE WHEN k % 100 = 0 THEN 5000 ELSE k % 20 END)
        FROM generate_series(1, 1000) k});
}

# A COPY of these keys, for on_twins. More options may follow it.
sub copy_rows
{
    my ($first, $last) = @_;
    return "COPY TWIN FROM PROGRAM 'seq -f %g,1,0,copied $first $last' CSV";
}

# The SQL that counts the rows in which twins differ, by four kinds of scan.
sub twin_differences
{
    my ($name) = @_;
    my $sql = '';
    for my $scan (
        [ 'seqscan', 'k, g, v, md5(pad)', 'true' ],
        [ 'indexscan', 'k, g, v, md5(pad)', 'k > -1000000' ],
        [ 'bitmapscan', 'k, g, v', 'g >= 0' ],
        [ 'indexscan', 'k', 'k > -1000000' ])
    {
        my ($method, $columns, $condition) = @$scan;
        my ($heap, $zheap) = map { "SELECT $columns FROM ${name}_$_ WHERE $condition" } qw(heap zheap);
        $sql .= "SET enable_$_ = " . ($_ eq $method ? 'on' : 'off') . ";\n"
          for qw(seqscan indexscan bitmapscan);
        $sql .= "SELECT count(*) FROM (($heap EXCEPT ALL $zheap) UNION ALL ($zheap EXCEPT ALL $heap)) d;\n";
    }
    return "SET jit = off;\n$sql";
}

sub twins_agree
{
    my ($node, $name, $test, $database) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    return is(sql($node, twin_differences($name), $database), "0\n0\n0\n0", $test);
}

sub load_command
{
    my ($node, @limit) = @_;
    return [
        'pgbench', '--no-vacuum', '--client=8', '--random-seed=1', '--file=lib/load.sql', @limit,
        $node->connstr('postgres')
    ];
}

# Starts a mixed load on the twins called "load". It ends when its server does.
sub start_load
{
    my ($node) = @_;
    return IPC::Run::start(load_command($node, '--time=600'), '>&', '/dev/null');
}

# Runs that load to its end, and meanwhile calls $meanwhile again and again.
sub run_load
{
    my ($node, $transactions, $meanwhile) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    my $output = '';
    my $load = IPC::Run::start(load_command($node, "--transactions=$transactions"), '>&', \$output);
    while ($meanwhile && $load->pumpable)
    {
        $meanwhile->();
        $load->pump_nb;
    }
    return ok($load->finish, 'the load runs without an error') || diag($output);
}

1;
