/*
 * Logical decoding. Only two kinds of record matter: ZWAL_LOGICAL has whole rows in heap's format,
 * and ZWAL_CHUNK has their new out-of-line values as rows of the TOAST table.
 */
#ifndef ZHEAP_WAL_DECODE_H
#define ZHEAP_WAL_DECODE_H

#include "compat.h"

#include "replication/decode.h"

extern void zwal_decode(LogicalDecodingContext *context, XLogRecordBuffer *buffer);

#endif
