/*
 * What is left to purge, for each table. The visibility map says which pages need it; this says
 * which tables to look at, and when. After a restart, all are looked at once.
 */
#ifndef ZHEAP_SHARED_BACKLOG_H
#define ZHEAP_SHARED_BACKLOG_H

#include "shared/shmem.h"

#define ZPURGE_ERROR_SIZE 256

/* What zheap.purge_delay is divided by for a queue. */
#define ZPURGE_MOST_HASTE 10

typedef enum ZPurgeState {
    ZPURGE_IDLE,
    ZPURGE_RUNNING,
    ZPURGE_AWAITS_SNAPSHOTS,
    ZPURGE_AWAITS_LOCK,
    ZPURGE_AWAITS_BULK,
    ZPURGE_AWAITS_STANDBYS,
    ZPURGE_FAILED
} ZPurgeState;

typedef struct ZPurgeWork {
    uint64 passes;
    uint64 bulk_passes;
    uint64 pages_visited;
    uint64 pages_made_visible;
    uint64 pages_truncated;
    uint64 rows;
    uint64 entries;
    uint64 usecs;
} ZPurgeWork;

/* A pass goes once through the table's pages, in as many batches as it takes. */
typedef struct ZPass {
    bool is_open;
    bool is_for_news; /* something was noted since the last one */
    bool is_scanned;  /* to the table's end */
    bool is_bulk;
    bool has_worked;
    bool has_hold;       /* its last batch's rows wait to be released */
    bool has_left_pages; /* that a snapshot or a scan still needs as they are */
    bool has_met_loss;   /* of undo, which keeps pages from being cleaned */
    int columns;         /* the table's, when it began */
    BlockNumber next_block;
    BlockNumber wasted; /* visits that achieved nothing */
    uint64 dead;        /* rows that it has freed */
    uint64 unpurged;    /* dead and stale rows that it has left */
    uint64 for_bulk;    /* those of them that only a bulk pass can purge */
} ZPass;

/* The purger's own part of an entry. A time of 0 means none. */
typedef struct ZPurgeStatus {
    ZPurgeState state;
    ZPass pass;
    TimestampTz since;         /* when the work of the current pass was noted */
    TimestampTz due;           /* of the next turn, even if nothing more is noted */
    TimestampTz rest_until;    /* no turn comes before */
    TimestampTz waiting_since; /* for a lock or for snapshots */
    TimestampTz left_since;    /* every pass has left pages, since then */
    TimestampTz bulk_due;
    TimestampTz recycle_due; /* for the index pages that a bulk pass has emptied */
    TimestampTz last_pass;
    TimestampTz last_tidy;
    uint64 rows_changed; /* since the table's rows were last counted */
    int sound_columns;   /* no dead row has a value of another type in these */
    bool search_failed;  /* since the last bulk pass */
    BlockNumber wasted;  /* by the last pass for news */
    int haste;           /* divides zheap.purge_delay; 0 counts as 1 */
    bool is_untidy;      /* the catalog's figures and the table's end have not followed yet */
    bool needs_no_keys;  /* so the discard may compact its pages */
    int failures;        /* in a row */
    char error[ZPURGE_ERROR_SIZE];
} ZPurgeStatus;

typedef struct ZBacklog {
    ZSharedKey key;
    TimestampTz noted; /* when work first came that no pass has begun on, or 0 */
    uint32 vacuums;    /* they may free the line pointers that the purger means to */
    uint32 hurries;    /* by scans that have been running into its dead entries since then */
    ZPurgeStatus status;
    ZPurgeWork work;
} ZBacklog;

/* Of two times, where 0 means none. */
static inline TimestampTz zbacklog_earlier(TimestampTz a, TimestampTz b)
{
    return a == 0 || b == 0 ? a + b : Min(a, b);
}

/* Says that some of the table's changes have passed the mark. */
extern void zbacklog_note(Oid relid);

/* Has that work done soon. A few calls between two passes also bring the next round forward. */
extern void zbacklog_hurry(Oid relid);

/* Returns `noted`, and clears it. */
extern TimestampTz zbacklog_take(Oid relid);

extern void zbacklog_count_vacuum(Oid relid);

/* A copy, of zeroes if the table has no entry. */
extern ZBacklog zbacklog_of(Oid relid);

/* Stores the status, and adds to the work. */
extern void zbacklog_publish(Oid relid, const ZPurgeStatus *status, const ZPurgeWork *work);

/* When the table's next turn is, or 0. */
extern TimestampTz zbacklog_turn_time(const ZBacklog *backlog);

/* When the oldest work was noted that is neither done nor put off by plan, or 0. */
extern TimestampTz zbacklog_since(const ZBacklog *backlog);

/* Whether purge is on, and keeps up with the table. */
extern bool zbacklog_is_served(const ZBacklog *backlog);

/* Copies of the entries of a database, or of all if that is invalid. */
extern List *zbacklog_list(Oid database, bool with_turn_only);

/* These work on all the database's tables if `relid` is invalid. */
extern void zbacklog_reset_work(Oid relid);
extern void zbacklog_remove(Oid database, Oid relid);

#endif
