/*
 * A database's running totals, their recent rates, and a day of their history.
 */
#ifndef ZHEAP_SHARED_DBSTATS_H
#define ZHEAP_SHARED_DBSTATS_H

#include "shared/shmem.h"

#define ZDB_HISTORY_MINUTES (24 * 60)

typedef enum ZDbCounter {
    ZDB_WRITTEN_BLOCKS,
    ZDB_DISCARDED_BLOCKS,
    ZDB_FORCED_DISCARDS,
    ZDB_SNAPSHOT_ERRORS,
    ZDB_LIMIT_ERRORS,
    ZDB_CORRUPTION_ERRORS,
    ZDB_COUNTER_END
} ZDbCounter;

/* Who holds undo back, or writes it. */
typedef struct ZHolder {
    int32 pid; /* 0 if it is no process */
    TimestampTz xact_start;
    NameData name;
} ZHolder;

typedef struct ZMinute {
    TimestampTz end_time;
    uint64 values[ZDB_COUNTER_END];
    BlockNumber peak_blocks;
    bool has_holder;
    bool acknowledged; /* somebody has seen its forced discards and errors */
    bool urgent;       /* the writer is that of a forced discard or a refusal */
    ZHolder holder;
    ZHolder writer;      /* the open transaction that had written the most undo */
    uint64 writer_bytes; /* 0 if none was seen */
} ZMinute;

typedef struct ZDbTotals {
    uint64 values[ZDB_COUNTER_END]; /* since the reset */
    TimestampTz last_discard_time;
    TimestampTz reset_time;
} ZDbTotals;

/* Until this is called, which may allocate, the backend's events are not counted. */
extern void zdbstats_attach(void);

/* Takes no lock, and cannot fail. */
extern void zdbstats_count(ZDbCounter counter, uint64 amount);

/* Brings rates and history up to now. `holder` may be NULL. */
extern void zdbstats_tick(BlockNumber retained, const ZHolder *holder);

/*
 * Names the current minute's writer, unless it has had a larger one. What `urgent` calls see comes
 * first, so that no transaction is blamed for an incident at which it was not open.
 */
extern void zdbstats_note_writer(const ZHolder *writer, uint64 bytes, bool urgent);

/* Marks the minutes that have forced discards or errors. A further one clears its minute's mark. */
extern void zdbstats_acknowledge(void);

/* Blocks a second, over about the last minute. Returns false if it is too early to say. */
extern bool zdbstats_rates(double *written, double *discarded);

/*
 * Blocks a second since the discard stopped, within the last minute. Early in an incident the
 * minute's rates are mostly those of the healthy time before. Returns 0 until `least_usecs` are
 * over.
 */
extern double zdbstats_stalled_growth(int64 least_usecs);

extern void zdbstats_reset(void);

extern ZDbTotals zdbstats_totals(Oid database);

/* Fills `minutes`, which has room for a day, oldest first. Returns their number. */
extern int zdbstats_history(Oid database, ZMinute *minutes);

/* Adds what a database had before a restart. */
extern void zdbstats_restore(Oid database, const ZDbTotals *totals, const ZMinute *minutes,
                             int count);

/* The OIDs of all databases that have totals. */
extern List *zdbstats_list(void);
extern void zdbstats_remove(Oid database);

#endif
