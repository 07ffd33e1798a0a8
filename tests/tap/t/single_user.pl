# Single-user mode, which has no workers, recovers, reads, writes and vacuums zheap tables.
use strict;
use warnings FATAL => 'all';

use Test::More;
use ZheapTest;

my $node = start_node('main');
sql($node, create_twins('t'));
my $open = open_session($node, 'BEGIN; UPDATE t_zheap SET v = 100');
sql($node, 'SELECT pg_current_xact_id()');
$node->stop('immediate');
$open->quit;

my $commands = on_twins(
    't', q{UPDATE TWIN SET v = v + 1
    DELETE FROM TWIN WHERE k > 900
    BEGIN
    UPDATE TWIN SET v = -1, g = 99
    ROLLBACK
    INSERT INTO TWIN VALUES (0, 0, 1, repeat('s', 9000))}) . q{VACUUM
    SELECT zheap.discard_undo()
    SELECT retained_bytes FROM zheap.stat_undo
    SELECT sum(v) AS total FROM t_zheap
};
my ($stdout, $stderr);
ok( IPC::Run::run(
        [ 'postgres', '--single', '-D', $node->data_dir, '-c', 'exit_on_error=on', 'postgres' ],
        \$commands, \$stdout, \$stderr),
    'the commands run') || diag($stderr);
unlike($stderr, qr/WARNING/, 'without a warning');
like($stdout, qr/total = "901"/, 'only the committed changes are visible');
like($stdout, qr/retained_bytes = "0"/, 'undo can be discarded by hand');

$node->start;
twins_agree($node, 't', 'the server goes on from there');

done_testing();
