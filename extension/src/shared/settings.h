/*
 * The zheap.* settings.
 */
#ifndef ZHEAP_SETTINGS_H
#define ZHEAP_SETTINGS_H

#include "compat.h"

extern int zheap_worker_naptime; /* ms */
extern int zheap_max_workers;

extern void zsettings_define(void);

#endif
