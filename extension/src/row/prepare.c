/*
 * Going back to the rows that the transaction has locked.
 */
#include "row/prepare.h"

#include "mvcc/key_share.h"
#include "row/table.h"

#include "access/relation.h"
#include "access/xact.h"

void zprepare_write_locks(void)
{
    const ZLockedRow *rows;
    int count = zunwritten_close(&rows);

    for (const ZLockedRow *row = rows; row < rows + count; row++) {
        LOCKTAG table;
        ZView view;

        /* That lock covers every row. And the table may be gone, or have other rows by now. */
        SET_LOCKTAG_RELATION(table, MyDatabaseId, row->relid);
        if (!zkey_share_is_mine(*row) || compat_holds_exclusively(&table))
            continue;
        Relation rel = relation_open(row->relid, NoLock);
        ZWriter writer = ztable_writer(rel, GetCurrentCommandId(false), NULL);

        zview_open(&view, rel, writer.undo, row->block, BUFFER_LOCK_EXCLUSIVE, NULL);
        zkey_share_write_all(&writer, &view, row->offset);
        zview_close(&view);
        relation_close(rel, NoLock);
    }
}
