# An incomplete setup gives an error that says what to do.
use strict;
use warnings FATAL => 'all';

use Test::More;
use ZheapTest;

my $node = start_node('main');
sql($node, 'CREATE TABLE t (k int) USING zheap; INSERT INTO t VALUES (1); CREATE DATABASE bare');

like(
    error_of($node, $_, 'bare'),
    qr/ERROR.*CREATE EXTENSION zheap/s,
    "without the extension: $_")
  for 'CREATE TABLE t (k int) USING zheap', 'CREATE TABLE t USING zheap AS SELECT 1 AS k',
  'CREATE TABLE h (k int); ALTER TABLE h SET ACCESS METHOD zheap';

$node->append_conf('postgresql.conf', "shared_preload_libraries = ''");
$node->restart;
my $advice = qr/ERROR.*shared_preload_libraries/s;
like(error_of($node, 'CREATE EXTENSION zheap', 'bare'), $advice, 'not preloaded: CREATE EXTENSION');
like(error_of($node, $_), $advice, "not preloaded: $_")
  for 'SELECT * FROM t', 'INSERT INTO t VALUES (2)', 'CREATE TABLE u (k int) USING zheap',
  'SELECT * FROM zheap.stat_undo';

$node->append_conf('postgresql.conf', "shared_preload_libraries = 'zheap'");
$node->restart;
is(sql($node, 'SELECT * FROM t'), 1, 'following the advice helps');

done_testing();
