/*
 * The two things that happen to rows: an edit, and its reversal. Normal running and redo share the
 * first; rollback, its redo and readers of old versions share the second.
 */
#ifndef ZHEAP_PAGE_EDIT_H
#define ZHEAP_PAGE_EDIT_H

#include "page/page.h"

/* These numbers are stored in undo and WAL. */
typedef enum ZOp {
    ZOP_INSERT = 1,
    ZOP_UPDATE, /* in place */
    ZOP_DELETE,
    ZOP_MOVE, /* a delete whose row lives on under another TID */
    ZOP_LOCK
} ZOp;

#define ZEDIT_NO_SLOT (-1)

typedef struct ZEdit {
    ZOp op;
    bool speculative;
    OffsetNumber offset;
    const char *data; /* insert: images for consecutive offsets, as blobs; update: a patch */
    Size len;

    /* None for a frozen insert, or one on an overflow page. That after the last is added. */
    int slot;
    ZLink link;           /* the slot's new content */
    bool same_xid;        /* the slot already has link.xid and link.flags */
    bool raises_overflow; /* the slot is in the first overflow segment */
    uint32 committed;     /* bitmap of other slots to flag as committed */
} ZEdit;

extern const char *zop_name(ZOp op);

/* Cannot fail: the caller has made sure of the space. */
extern void zedit_apply(Page page, const ZEdit *edit);

/* Takes one change back. Returns false if it does not suit the row. */
extern bool zrow_revert(ZRow row, ZOp op, const char *payload, Size len);

/* The same for `count` rows of a page. */
extern bool zpage_revert(Page page, ZOp op, OffsetNumber offset, int count, const char *payload,
                         Size len);

/* The same for good. A row whose generation is taken back is burnt. */
extern bool zpage_roll_back(Page page, ZOp op, OffsetNumber offset, int count, const char *payload,
                            Size len);

/* Ends a speculative insert. A failed one is deleted for everyone at once. */
extern void zpage_confirm(Page page, OffsetNumber offset, bool succeeded, TransactionId xid);

#endif
