/*
 * The files of a rewrite that a crash has cut short. The server forgets the files of a transaction
 * that never ended, so we list them in zheap.rewrite_files. Standbys get that list too.
 */
#ifndef ZHEAP_ONLINE_LEFTOVERS_H
#define ZHEAP_ONLINE_LEFTOVERS_H

#include "check.h"

/* Invalid without the extension, or with its version 1.0. */
extern Oid zleftovers_list(void);

/* Lists the file of a relation that this transaction has created, unless and until it commits. */
extern void zleftovers_note(Oid relid);

/* Drops the files of the rewrites that have failed, when the transaction commits. Never waits. */
extern void zleftovers_drop(void);

#endif
