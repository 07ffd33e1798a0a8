/*
 * One change to a page that is locked exclusively: a slot, an undo record and the edit, in one WAL
 * record.
 */
#ifndef ZHEAP_MVCC_WRITE_H
#define ZHEAP_MVCC_WRITE_H

#include "mvcc/view.h"
#include "shared/counters.h"

#include "utils/snapmgr.h"

/* What every change to a table needs, gathered before any buffer is locked. */
typedef struct ZWriter {
    Relation rel;
    ZUndo *undo;
    ZCounters *counters;
    ZXid xid;
    ZXid top;
    CommandId cid;
    int trans_slots; /* of a new page */
    int most_slots;  /* that a page may grow to */
    Size room;       /* that inserts leave on a page */
    int max_rows;    /* on a page */
    bool unindexed;
    int nindexes;
} ZWriter;

/* In whose name a record is written. */
typedef enum ZAuthor {
    ZAUTHOR_SELF,
    ZAUTHOR_NOBODY, /* a frozen insert, which has no record */
    ZAUTHOR_LOCKER, /* a running transaction whose lock follows a moved row */

    /*
     * One whose change a table rewrite repeats, in the rewriter's own slot. The rewrite has put the
     * row there already, frozen, so that such an insert adds only its record.
     */
    ZAUTHOR_PAST
} ZAuthor;

typedef struct ZWrite {
    ZOp op;
    LockTupleMode mode;
    OffsetNumber offset;
    int count;
    bool speculative;
    bool needs_vacuum; /* an update leaves slack, or stale index entries */

    const char *data; /* for the edit */
    Size len;
    const char *payload; /* for the undo record */
    Size payload_len;
    uint32 seal;           /* of an update */
    const ZImage *padding; /* of an insert that logical decoding is to read; or NULL */

    ZAuthor author;
    ZXid xid; /* these three are for ZAUTHOR_LOCKER and ZAUTHOR_PAST */
    ZXid top;
    CommandId cid;
    bool is_first; /* for ZAUTHOR_PAST: the row has no record yet */
} ZWrite;

/*
 * A transaction with a lower xid may update the row after us, and its record is then the first to
 * be discarded. The seal tells that our patch no longer suits the row. Without such a transaction
 * there is no need for one.
 */
static inline uint32 zwrite_seal(const ZWriter *writer, ZImage image)
{
    return TransactionIdPrecedes(RecentXmin, (TransactionId)writer->xid) ? zimage_seal(image) : 0;
}

/* Whether the current transaction can write here without an overflow slot. */
extern bool zwrite_has_local_slot(ZView *view);

/* Never waits for a slot. Rows may move within the page. */
extern void zwrite(const ZWriter *writer, ZView *view, const ZWrite *write);

/*
 * The same for updates that keep the length, for deletes or for locks, by the current transaction
 * and of different rows; or for past changes. All but the first take one WAL record for each undo
 * page.
 */
extern void zwrite_many(const ZWriter *writer, ZView *view, const ZWrite *writes, int count);

#endif
