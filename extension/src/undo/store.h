/*
 * A backend's access to the undo of its database. There are three stores, one per persistence.
 */
#ifndef ZHEAP_UNDO_STORE_H
#define ZHEAP_UNDO_STORE_H

#include "undo/file.h"
#include "undo/space.h"

#define ZUNDO_LOGGED_NAME "undo"
#define ZUNDO_UNLOGGED_NAME "undo_unlogged"

typedef enum ZUndoKind {
    ZUNDO_LOGGED,
    ZUNDO_UNLOGGED,
    ZUNDO_TEMP
} ZUndoKind;

/* A record that a backend has in memory, without payload or skip. */
typedef struct ZUndoHead {
    ZLink link;
    ZUndoRecord record;
} ZUndoHead;

typedef struct ZUndo {
    ZUndoKind kind;
    TransactionId frozen_xid; /* the file's relfrozenxid, which is no newer than the mark */
    bool valid;
    bool has_meta_page;
    bool meta_damaged;
    bool cap_checked; /* since the last page was taken */

    /* Not from the relcache, so that it can be used under buffer locks. */
    Relation file;

    /* NULL for temporary undo and during recovery, which use `meta` instead. */
    ZUndoSpace *space;

    /* The page that this backend appends to. `tail_newest` is 0 if there is none. */
    BlockNumber tail;
    Buffer tail_buffer; /* where it was last; not pinned */
    uint32 tail_closings;
    ZXid tail_birth;
    ZXid tail_newest;

    /* The overflow page that this backend adds segments to. Its xid is 0 if there is none. */
    ZLink segments;

    /* The last record appended, without its payload. */
    ZLink last_link;
    ZUndoRecord last;
    int last_full_recno;

    /* Temporary undo only. */
    BlockNumber temp_used; /* blocks 1 to this */
    ZXid temp_newest;

    /* The meta page, as last read. Every visit to a table page reads its start. */
    uint32 lists_seen;
    uint32 replays_seen;
    ZUndoMeta meta;

    /* By xid. A statement visits its row's page several times, and meets the same writers there. */
    ZUndoHead heads[16];

    /*
     * By record number: those appended lately that have no payload or skip. Foreign keys and
     * triggers come back to each row that a statement has inserted or locked.
     */
    ZUndoHead appended[32];
} ZUndo;

/*
 * These may read the catalogs, so call them before locking a buffer. pg_upgrade creates and scans
 * empty tables before their undo exists; zundo_for then returns NULL.
 */
extern ZUndo *zundo_for(Relation table);
extern ZUndo *zundo_open(ZUndoKind kind, bool missing_ok);

/* For work on the file that holds no table's lock. Until the transaction ends, it cannot move. */
extern ZUndo *zundo_open_locked(ZUndoKind kind);

/*
 * A transaction that moves undo to another tablespace keeps to the old file, whatever the catalog
 * says, because an abort would remove the new one. zundo_end_move returns where the catalog has it,
 * after which the store cannot be opened until zundo_forget_moves, at the transaction's end.
 */
extern void zundo_begin_move(ZUndoKind kind);
extern bool zundo_end_move(ZUndoKind kind, ZUndo **undo, RelFileLocator *target);
extern void zundo_forget_moves(void);

/* The free space of the store's volume, in bytes. */
extern uint64 zundo_free_bytes(ZUndo *undo);

/* The temporary store, or NULL if this backend has not used it. */
extern ZUndo *zundo_temp(void);

/* A stale mark is safe: it only makes the caller look at pg_xact and undo more than it need. */
static inline ZXid zundo_mark(ZUndo *undo)
{
    return likely(undo->space) ? pg_atomic_read_u64(&undo->space->mark) : undo->meta.mark;
}

/*
 * Pins the block that holds something of `xid`. Returns InvalidBuffer if the block may have been
 * cut off, which the mark or a forced discard must explain.
 */
extern Buffer zundo_pin(ZUndo *undo, ZXid xid, BlockNumber block);

/* The file's length in blocks. It may change at once. */
extern BlockNumber zundo_length(ZUndo *undo);

/* As zbuffer_copy. Returns false if the file has no such block. */
extern bool zundo_copy_block(ZUndo *undo, BlockNumber block, PGIOAlignedBlock *copy);

#endif
