/*
 * The purger's store of the row images from which it forms dead index entries. They come from the
 * key log, and from the deleted rows on pages. Whatever is missing leaves its row to a bulk pass.
 */
#ifndef ZHEAP_MAINTAIN_OLD_KEYS_H
#define ZHEAP_MAINTAIN_OLD_KEYS_H

#include "page/row.h"

/* The last version of one of a row's generations. */
typedef struct ZOldKey {
    struct ZOldKey *older;
    uint16 state; /* the row's, at the time */
    uint16 len;
    char image[FLEXIBLE_ARRAY_MEMBER];
} ZOldKey;

static inline ZImage zold_key_image(const ZOldKey *key)
{
    return (ZImage){key->image, key->len};
}

/* Takes in what the key log has. This may drop any keys, so keep none across it. */
extern void zold_keys_read_log(void);

/* Adds a deleted row that is still on its page. */
extern void zold_keys_add(Relation rel, ItemPointerData tid, ZRow row);

/* The row's keys, newest first, back to when it last was not stale; or NULL if some are missing. */
extern const ZOldKey *zold_keys_of(Relation rel, ItemPointerData tid);

/*
 * Call zold_keys_keep for each stale or dead row that is not added. zold_keys_end_pass drops the
 * keys that were neither added nor kept since it was last called.
 */
extern void zold_keys_keep(Relation rel, ItemPointerData tid);
extern void zold_keys_end_pass(Oid relid);

extern void zold_keys_forget_row(Relation rel, ItemPointerData tid);
extern void zold_keys_forget_table(Oid relid);

#endif
