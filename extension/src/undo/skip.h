/*
 * A skip: jumps from a record over the ones before it in its chain, each with the rows that it
 * passes.
 *
 * The near jump leads to the previous record with a skip. The far one has a rank r, and crosses
 * 2^(r+1) - 1 near ones, so a walk that takes the longest jump that it may gets anywhere in a
 * number of steps that is logarithmic in the chain's length.
 */
#ifndef ZHEAP_UNDO_SKIP_H
#define ZHEAP_UNDO_SKIP_H

#include "page/rowset.h"
#include "page/varint.h"
#include "undo/format.h"

typedef struct ZJump {
    ZLink to;
    uint64 oldest; /* the change number of the last record passed */
    ZXid lowest;   /* of the links followed on the way, `to` included */
    ZRowBits changed;
    ZRowBits locked;
} ZJump;

/* The only record for its row among those that the near jump passes. */
typedef struct ZSingle {
    OffsetNumber offset;
    ZLink link;
    uint64 change;
} ZSingle;

#define ZSKIP_MAX_SINGLES 32

typedef struct ZSkip {
    int rank;
    int count;       /* 1 at rank 0, where the two are the same */
    ZJump jumps[2];  /* far, near */
    ZCursor singles; /* when read */
} ZSkip;

#define ZSKIP_MAX (1 + 2 * (64 + 2 * ZROWSET_BYTES) + 32 * ZSKIP_MAX_SINGLES)

/* Of `record`, only the xid and the change number count. */
extern Size zskip_encode(const ZUndoRecord *record, const ZSkip *skip, const ZSingle *singles,
                         int nsingles, char *to);

/*
 * Returns false if the record has no skip. A damaged one counts as none, as the chain is whole
 * without it. The rows point into the record.
 */
extern bool zskip_decode(const ZUndoRecord *record, ZSkip *skip);

extern bool zskip_find_single(const ZUndoRecord *record, const ZSkip *skip, OffsetNumber offset,
                              ZSingle *single);

#endif
