/*
 * Noting which generations of each row to keep, and whether it has changed since.
 */
#include "maintain/stale.h"

#include "index/entries.h"
#include "maintain/tidset.h"
#include "mvcc/prune.h"

struct ZStaleRows {
    int nindexes;
    ZIndexShape *shapes;
    bool *has_entries; /* for each index */

    StringInfoData rows;
    int row_size;
    ZTidSet *tids; /* spares most entries the search among the rows */
};

ZStaleRows *zstale_create(Relation *indexes, int nindexes)
{
    ZStaleRows *list = palloc0(sizeof(ZStaleRows));

    list->nindexes = nindexes;
    list->shapes = palloc(nindexes * sizeof(ZIndexShape));
    list->has_entries = palloc0(nindexes * sizeof(bool));
    for (int i = 0; i < nindexes; i++)
        zindex_shape(indexes[i], &list->shapes[i]);
    list->row_size = SHORTALIGN(offsetof(ZStaleRow, lowest) + nindexes);
    initStringInfo(&list->rows);
    list->tids = ztidset_create();
    return list;
}

Size zstale_size(const ZStaleRows *list)
{
    return 2 * (Size)list->rows.len + ztidset_size(list->tids);
}

ZStaleRow *zstale_row(const ZStaleRows *list, int number)
{
    int position = number * list->row_size;

    return position < list->rows.len ? (ZStaleRow *)(list->rows.data + position) : NULL;
}

/* Returns false if there is nothing to do for the row yet. */
static bool add_row(ZStaleRows *list, ZView *view, OffsetNumber offset, const ZSpan *span,
                    bool by_mark)
{
    enlargeStringInfo(&list->rows, list->row_size);
    ZStaleRow *row = (ZStaleRow *)(list->rows.data + list->rows.len);
    ZRow stored = zview_row(view, offset);

    ItemPointerSet(&row->tid, view->block, offset);
    row->generation = zimage_generation(zrow_image(stored), NULL);
    row->is_burnt = zrow_is_burnt(stored);
    row->settles = ztrailer_generation(&span->oldest, NULL) == row->generation;
    /* Purge would meet the row's dead entries again in every pass until it settles. */
    if (by_mark && !row->settles)
        return false;
    bool has_work = row->settles;

    for (int i = 0; i < list->nindexes; i++) {
        row->lowest[i] = zindex_generation(&list->shapes[i], &span->oldest);
        bool has_dead = list->shapes[i].is_versioned && (row->lowest[i] > 0 || row->is_burnt);

        list->has_entries[i] |= has_dead;
        has_work |= has_dead;
    }
    if (has_work)
        list->rows.len += list->row_size;
    return has_work;
}

int zstale_add_page(ZStaleRows *list, ZView *view, bool by_mark, ZXid *conflict)
{
    OffsetNumber odd[ZPAGE_MAX_ROWS];
    ZRowSet added = {0};
    ZXid newest_seen = 0;
    int count = 0;

    for (int i = 0, nodd = zpage_list_odd_rows(view->page, odd); i < nodd; i++) {
        OffsetNumber offset = odd[i];
        ZSpan span;

        if (!zpage_has_row(view->page, offset) || !zrow_is_stale(zview_row(view, offset)) ||
            zrow_is_deleted(zview_row(view, offset)) ||
            !zentries_span(view, zprune_lens(view, by_mark, offset), ZEFFORT_CLEANUP, &span) ||
            !add_row(list, view, offset, &span, by_mark))
            continue;
        zrowset_add(&added, offset, 1);
        newest_seen = Max(newest_seen, span.conflict);
        count++;
    }
    if (count > 0) {
        ztidset_add(list->tids, view->block, &added);
        newest_seen = zprune_narrow_conflict(view, &added, newest_seen);
        *conflict = Max(*conflict, newest_seen);
    }
    return count;
}

bool zstale_has_entries(const ZStaleRows *list, int index)
{
    return list->has_entries[index];
}

ZStaleRow *zstale_find(const ZStaleRows *list, ItemPointerData tid)
{
    if (!ztidset_has(list->tids, tid))
        return NULL;
    return bsearch(&tid, list->rows.data, list->rows.len / list->row_size, list->row_size,
                   ztid_compare);
}

/* A burnt row can get no later generation, so such an entry is the one that has aborted. */
bool zstale_is_dead(const ZStaleRows *list, int index, ItemPointerData entry)
{
    const ZStaleRow *row = list->has_entries[index] ? zstale_find(list, ztid_plain(entry)) : NULL;

    return row != NULL && (zentry_generation(entry) < row->lowest[index] ||
                           (row->is_burnt && zentry_generation(entry) > row->generation));
}

/* A later key change has left another generation, or else a burnt row. */
bool zstale_may_settle(const ZStaleRow *row, ZView *view)
{
    ZAssert(ItemPointerGetBlockNumber(&row->tid) == view->block);
    if (!row->settles || !zpage_has_row(view->page, row->tid.ip_posid))
        return false;
    ZRow stored = zview_row(view, row->tid.ip_posid);

    return zimage_generation(zrow_image(stored), NULL) == row->generation &&
           zrow_is_burnt(stored) == row->is_burnt;
}
