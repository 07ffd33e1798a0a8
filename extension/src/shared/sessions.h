/*
 * What other processes need to know about each session. An entry is written only by its owner, and
 * read without a lock.
 */
#ifndef ZHEAP_SHARED_SESSIONS_H
#define ZHEAP_SHARED_SESSIONS_H

#include "check.h"

extern Size zsessions_size(void);

/* Finds the entries in shared memory, or sets them up. The caller holds AddinShmemInitLock. */
extern void zsessions_attach(void);

/* Counts a page of undo that this session has taken. */
extern void zsession_count_page(void);

/* The pages that the current transaction has taken. */
extern BlockNumber zsession_own_pages(void);

/* Returns false if the process with this number has written no undo. */
extern bool zsession_undo(int procno, uint64 *transaction_bytes, uint64 *session_bytes);

/* Notes, on a standby, that the current transaction reads a zheap table. */
extern void zsession_note_reading(void);

/* When the process's transaction began, if that has read a zheap table on a standby; or 0. */
extern TimestampTz zsession_reading_since(int procno);

/* A time of shared/settling.c, or 0, for the transaction. A parallel worker has its leader's. */
extern void zsession_watch_from(uint64 time);
extern uint64 zsession_watching_since(void);

extern void zsession_end_transaction(void);

#endif
