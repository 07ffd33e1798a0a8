/*
 * Inserting images, counting them, and telling logical decoding.
 */
#include "row/insert.h"

#include "mvcc/xmin.h"
#include "page/trailer.h"
#include "row/logical.h"
#include "row/scratch.h"

ZImage zinsert_with_xmin(ZImage image, TransactionId xmin)
{
    if (image.len + sizeof(xmin) > ZIMAGE_MAX)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("row is too big to keep its xmin: size %zu, maximum size %zu", image.len,
                       (Size)(ZIMAGE_MAX - sizeof(xmin))));
    return ztrailer_attach(image, &(ZTrailer){.xmin = xmin}, palloc(image.len + ZTRAILER_MAX));
}

static void insert_with_xmin(const ZWriter *writer, ZInsert insert)
{
    ZScratch scratch = {0};

    zscratch_enter(&scratch);
    ZImage *images = palloc(insert.count * sizeof(ZImage));

    for (int i = 0; i < insert.count; i++)
        images[i] = zinsert_with_xmin(insert.images[i], (TransactionId)writer->xid);
    insert.images = images;
    zinsert(writer, &insert);
    zscratch_leave(&scratch);
}

TransactionId zinsert_images(Relation rel, CommandId cid, int options, ZInsert insert)
{
    ZWriter writer = ztable_writer(rel, cid, NULL);
    bool decoded = RelationIsLogicallyLogged(rel) && !(options & TABLE_INSERT_NO_LOGICAL);
    Size bytes = 0;

    /* A queued trigger or foreign key check depends on our knowing that the row is our own. */
    bool freezes = (options & TABLE_INSERT_FROZEN) &&
                   !(rel->trigdesc != NULL && rel->trigdesc->trig_insert_after_row);

    /* A value that is out of line must reach decoding before its row, and rows keep their order. */
    insert.decoded = decoded;
    for (int i = 0; i < insert.count; i++) {
        insert.decoded &= !zimage_has_external(insert.images[i]);
        bytes += ZPAGE_NEED(insert.images[i].len);
    }
    insert.skip_fsm = (options & TABLE_INSERT_SKIP_FSM) != 0;
    insert.frozen = freezes;
    if (unlikely(zxmin_is_kept(writer.undo, rel)))
        insert_with_xmin(&writer, insert);
    else
        zinsert(&writer, &insert);

    zcount(writer.counters, ZCOUNT_INSERTED, insert.count);
    zcount(writer.counters, ZCOUNT_INSERTED_BYTES, bytes);
    pgstat_count_heap_insert(rel, insert.count);
    ztable_note_inserts(rel, bytes);

    /* Decoding hears of such a speculative insert only once it is confirmed. */
    if (decoded && !insert.decoded && insert.token == 0)
        for (int i = 0; i < insert.count; i++)
            zlogical_log(rel, &(ZRowChange){.new = insert.images[i]});
    return (TransactionId)writer.xid;
}
