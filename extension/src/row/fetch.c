/*
 * Locking a row's page, and copying the version that a snapshot sees.
 */
#include "row/fetch.h"

#include "mvcc/trail.h"
#include "row/toast.h"
#include "row/toast_chunks.h"

void zfetch_open(ZView *view, Relation rel, ItemPointerData tid, Buffer hint)
{
    ZUndo *undo = zundo_for(rel);

    ztid_require_valid(rel, tid);
    zview_lock(view, rel, undo, zbuffer_reread(rel, ItemPointerGetBlockNumber(&tid), hint),
               BUFFER_LOCK_SHARE);
}

void zfetch_store_scanned(Relation rel, ItemPointerData tid, ZVersion version, TupleTableSlot *slot)
{
    ztuple_store(
        slot, rel, zrow_image(version.row), tid,
        &(ZOrigin){.relid = RelationGetRelid(rel), .as_of = version.as_of, .scanned = true});
}

bool zfetch_from(ZView *view, ItemPointerData tid, Snapshot snapshot, TupleTableSlot *slot)
{
    ZVersion version;
    bool found = zread_row(view, tid.ip_posid, snapshot, &version);

    if (found)
        zfetch_store_scanned(view->rel, tid, version, slot);
    return found;
}

bool zfetch_row(Relation rel, ItemPointerData tid, Snapshot snapshot, TupleTableSlot *slot,
                Buffer hint)
{
    ZView view;

    zfetch_open(&view, rel, tid, hint);
    bool found = zfetch_from(&view, tid, snapshot, slot);

    zview_close(&view);
    return found;
}

void zfetch_store(Relation rel, ItemPointerData tid, ZVersion version, TupleTableSlot *slot)
{
    ztuple_store(slot, rel, zrow_image(version.row), tid,
                 &(ZOrigin){.relid = RelationGetRelid(rel), .as_of = version.as_of});
}

static bool has_its_values(Relation rel, const ZColumnSet *columns, TupleTableSlot *slot)
{
    ZValues row = {slot->tts_values, slot->tts_isnull};

    slot_getallattrs(slot);
    for (int i = 0; i < slot->tts_nvalid; i++)
        if ((columns == NULL || zcolumns_has(columns, (AttrNumber)(i + 1))) &&
            !TupleDescAttr(slot->tts_tupleDescriptor, i)->attisdropped &&
            ztoast_is_external(rel, &row, i) && !ztoast_value_is_whole(row.values[i]))
            return false;
    return true;
}

bool zfetch_store_version(const ZVersionWalk *walk, const ZColumnSet *columns, TupleTableSlot *slot)
{
    ZAssert(zlock_holds_none());
    Relation rel = walk->page->rel;
    ItemPointerData tid;

    ItemPointerSet(&tid, walk->page->view.block, walk->offset);
    zfetch_store_scanned(rel, tid, (ZVersion){walk->row}, slot);
    if (walk->ended == NULL || walk->ended->status != ZXID_COMMITTED ||
        !zimage_has_external(zrow_image(walk->row)) || has_its_values(rel, columns, slot))
        return true;
    walk->page->left_out = Max(walk->page->left_out, walk->ended->xid);
    return false;
}
