/*
 * The SQL functions for the undo that sessions have written and read.
 */
#include "shared/sessions.h"
#include "inspect/access.h"
#include "undo/reader.h"

PG_FUNCTION_INFO_V1(zheap_session_undo);
Datum zheap_session_undo(PG_FUNCTION_ARGS)
{
    ZResult result = zresult_begin(fcinfo);

    for (int procno = 0; procno < MaxBackends; procno++) {
        const PGPROC *proc = &ProcGlobal->allProcs[procno];
        uint64 transaction_bytes;
        uint64 session_bytes;

        if (proc->databaseId != MyDatabaseId ||
            !zsession_undo(procno, &transaction_bytes, &session_bytes))
            continue;
        zresult_add(&result, Int32GetDatum(proc->pid));
        zresult_add(&result, UInt64GetDatum(transaction_bytes));
        zresult_add(&result, UInt64GetDatum(session_bytes));
        zresult_emit(&result);
    }
    return (Datum)0;
}

PG_FUNCTION_INFO_V1(zheap_undo_records_read);
Datum zheap_undo_records_read(PG_FUNCTION_ARGS)
{
    PG_RETURN_INT64((int64)zundo_records_read);
}
