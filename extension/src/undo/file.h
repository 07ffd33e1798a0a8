/*
 * Files that are opened without the relcache, so that they can be used under buffer locks.
 */
#ifndef ZHEAP_UNDO_FILE_H
#define ZHEAP_UNDO_FILE_H

#include "compat.h"

/* Returns a relation that serves for buffer access, and for nothing else. */
extern Relation zfile_open(RelFileLocator locator, char persistence, Oid relid, const char *name);
extern void zfile_close(Relation file);

/* A file of the current database. As in pg_class, tablespace 0 is the database's default. */
static inline RelFileLocator zfile_locator(Oid tablespace, Oid file)
{
    return (RelFileLocator){.spcOid = OidIsValid(tablespace) ? tablespace : MyDatabaseTableSpace,
                            .dbOid = MyDatabaseId,
                            .relNumber = file};
}

/* The length on disk, in blocks, even if another process has cut the file. */
extern BlockNumber zfile_length(Relation file);

/* Adds blocks of zeroes until the file has `length`. */
extern void zfile_fill_up_to(Relation file, BlockNumber length);

/* Makes recovery empty the file, as it does unlogged tables. */
extern void zfile_ensure_init_fork(Relation file);

#endif
