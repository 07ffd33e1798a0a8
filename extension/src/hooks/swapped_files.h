/*
 * The guard against a table that has the file of another access method.
 *
 * A tool that swaps two tables' files in pg_class may leave one with the other access method's
 * pages. Nothing could read it then, so such a transaction is not allowed to commit.
 */
#ifndef ZHEAP_HOOKS_SWAPPED_FILES_H
#define ZHEAP_HOOKS_SWAPPED_FILES_H

extern void zswapped_install(void);

/* Call before a commit or PREPARE, and at the end of every transaction. */
extern void zswapped_check(void);
extern void zswapped_forget(void);

#endif
