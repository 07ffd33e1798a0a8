# A page that was kept for one snapshot must not serve the next, however alike the two are.
use strict;
use warnings FATAL => 'all';

use Test::More;
use ZheapTest;

my $node = start_node('main', conf => "max_wal_senders = 1\nwal_level = replica\nsynchronous_commit = local\nsynchronous_standby_names = 'absent'");
sql($node, 'CREATE TABLE t USING zheap AS SELECT 0 AS v');

my $preparing = open_session($node, 'BEGIN; SET LOCAL synchronous_commit = on; SELECT pg_current_xact_id()');
my $writer = open_session($node, 'BEGIN; DO $$ BEGIN FOR n IN 1..400 LOOP UPDATE t SET v = v + 1; END LOOP; END $$');
sql($node, 'SELECT pg_current_xact_id()');
my $reader = open_session($node, 'BEGIN');
is($reader->query_safe('TABLE t'), 0, 'the reader misses two transactions');

$writer->query_safe('COMMIT');
$preparing->query_until(qr/sent/, "\\echo sent\nPREPARE TRANSACTION 'p';\n");
wait_until($node, q{SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'SyncRep'}, 'then one, which is listed twice');
is($reader->query_safe('TABLE t'), 400, 'and it sees the commit of the other');

sql($node, q{SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'});
$_->quit for $preparing, $writer, $reader;

done_testing();
