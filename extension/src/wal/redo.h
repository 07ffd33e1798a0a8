/*
 * Replaying zheap's WAL records.
 */
#ifndef ZHEAP_WAL_REDO_H
#define ZHEAP_WAL_REDO_H

#include "compat.h"

#include "access/xlogreader.h"

extern void zwal_redo(XLogReaderState *record);

/* Call when recovery has ended. */
extern void zwal_end_redo(void);

#endif
