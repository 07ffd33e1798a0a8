/*
 * The key log tells the purger of row images that are about to leave their page, because it needs
 * them to find their index entries. It is a ring, so writers never wait for the reader.
 *
 * Every key change and every compaction of an indexed row is logged. So whoever has read a row's
 * record, and lost none since, has all its later ones too.
 */
#ifndef ZHEAP_SHARED_KEY_LOG_H
#define ZHEAP_SHARED_KEY_LOG_H

#include "page/row.h"

/* Tables are spread over so many rings. */
#define ZKEY_LOG_RINGS 4

/* Followed by the row's image. */
typedef struct ZKeyRecord {
    Oid database;
    Oid relid;
    Oid file;
    ItemPointerData tid;
    uint16 state; /* the row's */
    uint16 len;
} ZKeyRecord;

typedef void (*ZKeyVisitor)(const ZKeyRecord *record, ZImage image);

extern Size zkey_log_size(void);

/* Finds the rings in shared memory, or sets them up. The caller holds AddinShmemInitLock. */
extern void zkey_log_attach(int tranche);

static inline int zkey_log_ring(Oid relid)
{
    return (int)((MyDatabaseId + relid) % ZKEY_LOG_RINGS);
}

/* Nobody purges temporary tables, and TOAST's long rows would crowd out everything else. */
static inline bool zkey_log_covers(Relation rel)
{
    return !RelationUsesLocalBuffers(rel) && rel->rd_rel->relkind != RELKIND_TOASTVALUE;
}

/* Hold the row's page exclusively, and call before the row changes. */
extern void zkey_log_add(Relation rel, BlockNumber block, OffsetNumber offset, ZRow row);

/*
 * Visits the current database's records that this process has not seen, oldest first. If some have
 * been overwritten, calls `on_loss` first.
 */
extern void zkey_log_read(int ring, ZKeyVisitor visit, void (*on_loss)(int ring));

#endif
