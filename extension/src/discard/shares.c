/*
 * Keeping each table's total of undo in step with the blocks that are read and freed.
 */
#include "discard/shares.h"

#include "discard/lock.h"
#include "discard/visit.h"
#include "shared/backlog.h"
#include "shared/counters.h"
#include "shared/dbstats.h"

/* A block's list ends with an invalid relid. */
typedef struct Share {
    Oid relid;
    uint16 bytes;
    uint16 aborted_bytes;
} Share;

static void count(dsa_pointer list, int sign, bool discarded)
{
    if (!DsaPointerIsValid(list))
        return;
    for (const Share *share = dsa_get_address(zshmem_area(), list); OidIsValid(share->relid);
         share++) {
        zcounters_add_undo(share->relid,
                           (ZUndoUse){sign * share->bytes, sign * share->aborted_bytes},
                           discarded ? share->bytes : 0);
        if (discarded)
            zbacklog_note(share->relid);
    }
    if (sign < 0)
        dsa_free(zshmem_area(), list);
}

/* Records of a file that no table has at present belong to nobody. */
static dsa_pointer make_list(const ZSurvey *survey, bool rollback_pending)
{
    Share shares[ZSURVEY_MAX + 1];
    int used = 0;

    for (const ZFileBytes *file = survey->files; file < survey->files + survey->nfiles; file++) {
        shares[used] = (Share){zvisit_table_of(file->tablespace, file->file), file->bytes,
                               rollback_pending ? file->aborted_bytes : 0};
        used += OidIsValid(shares[used].relid);
    }
    if (used == 0)
        return InvalidDsaPointer;
    shares[used++] = (Share){InvalidOid};

    /* Statistics must not stand in the way of a discard. */
    dsa_pointer list = dsa_allocate_extended(zshmem_area(), used * sizeof(Share), DSA_ALLOC_NO_OOM);

    if (DsaPointerIsValid(list))
        memcpy(dsa_get_address(zshmem_area(), list), shares, used * sizeof(Share));
    return list;
}

void zshares_update(ZUndo *undo, BlockNumber block, ZUndoBlock *entry, const ZSurvey *survey)
{
    ZAssert(zdiscard_is_locked(undo));
    dsa_pointer old = entry->shares;

    entry->shares = make_list(survey, (entry->flags & ZBLOCK_ROLLBACK) != 0);
    zspace_update(undo->space, block, entry);
    count(entry->shares, 1, false);
    count(old, -1, false);
}

void zshares_free_block(ZUndo *undo, BlockNumber block)
{
    ZAssert(zdiscard_is_locked(undo));
    count(zspace_free(undo->space, block).shares, -1, true);
    zdbstats_count(ZDB_DISCARDED_BLOCKS, 1);
}
