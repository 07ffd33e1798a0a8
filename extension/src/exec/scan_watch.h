/*
 * Standing between a scan node of a zheap table and its parent, for what the access method's own
 * callbacks cannot see: which rows have passed the node's conditions, and which it has queued.
 */
#ifndef ZHEAP_EXEC_SCAN_WATCH_H
#define ZHEAP_EXEC_SCAN_WATCH_H

#include "exec/ctid_flow.h"
#include "exec/ctid_tests.h"
#include "exec/reorder.h"

typedef struct ZScanWatch {
    ExecProcNodeMtd run; /* the node's own */
    ZCtidTest test;      /* rows whose saved ctid is outdated fail it */
    ZCtidFlow flow;
    ZReorder *reorder;
} ZScanWatch;

/* The node's watch, which does nothing at first. Call before the node first runs. */
extern ZScanWatch *zscan_watch(ScanState *node);

/* Refuses to guess whether a row that fails an optional test of its ctid qualifies otherwise. */
extern void zscan_watch_refuse_optional(Relation rel) __attribute__((noreturn));

#endif
