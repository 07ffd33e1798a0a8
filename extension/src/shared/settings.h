/*
 * The zheap.* settings.
 */
#ifndef ZHEAP_SHARED_SETTINGS_H
#define ZHEAP_SHARED_SETTINGS_H

#include "compat.h"

typedef enum ZLimitAction {
    ZLIMIT_DISCARD,
    ZLIMIT_ERROR
} ZLimitAction;

/* Values of zheap.max_undo_size. */
#define ZCAP_NONE (-1)
#define ZCAP_AUTOMATIC 0
#define ZCAP_MAX_MB (16 * 1024 * 1024)

extern int zheap_worker_naptime; /* ms */
extern int zheap_max_workers;
extern int zheap_max_undo_size;     /* MB */
extern int zheap_standby_undo_time; /* s */
extern int zheap_undo_limit_action;
extern bool zheap_purge;
extern int zheap_purge_delay;         /* ms */
extern double zheap_purge_cost_delay; /* ms */
extern int zheap_purge_cost_limit;
extern double zheap_purge_bulk_threshold;

extern void zsettings_define(void);

#endif
