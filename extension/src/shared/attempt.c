/*
 * Catching an error in a subtransaction.
 */
#include "shared/attempt.h"

#include "shared/locks.h"

#include "access/xact.h"
#include "utils/resowner.h"

static bool is_caught(int code, ZCatch catches)
{
    int category = ERRCODE_TO_CATEGORY(code);

    if (catches == ZCATCH_DAMAGE)
        return code == ERRCODE_DATA_CORRUPTED;
    return category != ERRCODE_OPERATOR_INTERVENTION && category != ERRCODE_TRANSACTION_ROLLBACK &&
           category != ERRCODE_INSUFFICIENT_RESOURCES &&
           category != ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION &&
           code != ERRCODE_LOCK_NOT_AVAILABLE && code != ERRCODE_SNAPSHOT_TOO_OLD;
}

ErrorData *zattempt(void (*work)(void *), void *state, ZCatch catches)
{
    ZAssert(zlock_holds_none());
    MemoryContext caller = CurrentMemoryContext;
    ResourceOwner owner = CurrentResourceOwner;
    ErrorData *volatile error = NULL;

    /* Subtransactions are not allowed there, so the error is the statement's. */
    if (IsInParallelMode()) {
        work(state);
        return NULL;
    }

    BeginInternalSubTransaction(NULL);
    MemoryContextSwitchTo(caller);
    PG_TRY();
    {
        work(state);
        ReleaseCurrentSubTransaction();
    }
    PG_CATCH();
    {
        MemoryContextSwitchTo(caller);
        error = CopyErrorData();
        FlushErrorState();
        RollbackAndReleaseCurrentSubTransaction();
    }
    PG_END_TRY();
    MemoryContextSwitchTo(caller);
    CurrentResourceOwner = owner;

    if (error != NULL && !is_caught(error->sqlerrcode, catches))
        ReThrowError(error);
    return error;
}
