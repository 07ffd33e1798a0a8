/*
 * Sleeping at a stop point that a test has armed.
 */
#include "shared/stop.h"

#ifdef ZHEAP_STOP_POINTS

#include "access/xlog.h"

#include <unistd.h>

void zstop(const char *name)
{
    char armed[MAXPGPATH];
    char reached[MAXPGPATH];

    snprintf(armed, sizeof(armed), "zheap_stop/%s", name);
    if (access(armed, F_OK) != 0)
        return;
    if (!RecoveryInProgress())
        XLogFlush(XactLastRecEnd);

    snprintf(reached, sizeof(reached), "zheap_stop/%s.reached", name);
    FILE *file = fopen(reached, "w");

    if (file == NULL || fprintf(file, "%d\n", MyProcPid) < 0 || fclose(file) != 0)
        elog(PANIC, "could not write \"%s\": %m", reached);
    while (access(armed, F_OK) == 0)
        pg_usleep(10000);
}

#endif
