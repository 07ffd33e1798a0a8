/*
 * Learning from WAL which blocks of a table change. Every change to a logged table names its block
 * there, on heap and zheap alike, so the writers need do nothing for us.
 */
#ifndef ZHEAP_ONLINE_CAPTURE_H
#define ZHEAP_ONLINE_CAPTURE_H

#include "online/block_set.h"

#include "access/xlogreader.h"

typedef struct ZCapture {
    RelFileLocator file;
    XLogReaderState *reader;
    ZBlockSet changed;
} ZCapture;

/* Takes a replication slot, which the server drops after an error, an exit or a crash. */
extern void zcapture_begin(ZCapture *capture, Relation table, Size max_bytes);

/* Adds the blocks of all changes up to now, and lets the server recycle their WAL. */
extern void zcapture_read(ZCapture *capture);

/* Closes the WAL file, which the server would not do after an error. It may not have begun. */
extern void zcapture_close(ZCapture *capture);

/* Drops the slot. That syncs files, so hold no lock that writers wait for. */
extern void zcapture_end(void);

#endif
