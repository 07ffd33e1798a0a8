/*
 * The zheap.* settings.
 */
#ifndef ZHEAP_SETTINGS_H
#define ZHEAP_SETTINGS_H

#include "compat.h"

typedef enum ZLimitAction {
    ZLIMIT_DISCARD,
    ZLIMIT_ERROR
} ZLimitAction;

extern int zheap_worker_naptime; /* ms */
extern int zheap_max_workers;
extern int zheap_max_undo_size; /* MB; -1 for none */
extern int zheap_undo_limit_action;

extern void zsettings_define(void);

#endif
