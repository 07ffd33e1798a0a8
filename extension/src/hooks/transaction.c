/*
 * The callbacks for the end of a transaction and of a subtransaction.
 */
#include "hooks/transaction.h"

#include "discard/temp.h"
#include "hooks/planner.h"
#include "hooks/swapped_files.h"
#include "maintain/undo_move.h"
#include "mvcc/gone.h"
#include "mvcc/old_pages.h"
#include "mvcc/own.h"
#include "row/counts.h"
#include "row/prepare.h"
#include "shared/sessions.h"
#include "shared/unwritten.h"

#include "access/xact.h"

static void end_transaction(void)
{
    zplanner_end_transaction();
    zunwritten_end_transaction();
    zsession_end_transaction();
    zundo_forget_moves();
    zswapped_forget();
    zown_note_subabort(false);
}

static void on_transaction(XactEvent event, void *unused)
{
    if (event == XACT_EVENT_PRE_PREPARE)
        zprepare_write_locks();
    zcounts_end_growth(event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE);
    zcounters_flush();
    zold_pages_end_transaction();
    zgone_forget_own();
    switch (event) {
    case XACT_EVENT_PRE_COMMIT:
    case XACT_EVENT_PRE_PREPARE:
        ZAssert(zlock_holds_none());
        zswapped_check();
        if (event == XACT_EVENT_PRE_COMMIT)
            ztemp_before_commit();
        else
            zcounts_before_prepare();
        zundo_move_finish();
        break;
    case XACT_EVENT_COMMIT:
        zxid_after_commit();
        /* FALLTHROUGH */
    case XACT_EVENT_PREPARE:
        ztemp_after_commit();
        end_transaction();
        break;
    case XACT_EVENT_ABORT:
        zlock_forget_all();
        ztemp_after_abort(true);
        end_transaction();
        break;
    case XACT_EVENT_PARALLEL_ABORT:
        zlock_forget_all();
        break;
    default:
        break;
    }
}

static void on_subtransaction(SubXactEvent event, SubTransactionId own, SubTransactionId parent,
                              void *unused)
{
    if (event == SUBXACT_EVENT_ABORT_SUB) {
        zlock_forget_all();
        zcounts_end_growth(false);
        zcounters_flush();
        ztemp_after_abort(false);
        zown_note_subabort(true);
        zgone_forget_own();
    }
}

void ztransaction_install(void)
{
    RegisterXactCallback(on_transaction, NULL);
    RegisterSubXactCallback(on_subtransaction, NULL);
}
