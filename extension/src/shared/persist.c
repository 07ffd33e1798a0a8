/*
 * Saving the counters to a file at shutdown, and loading them again.
 *
 * The file has a header, then for each database a Section, its minutes and its tables, and at last
 * an empty Section. All are structures as they lie in memory.
 */
#include "shared/persist.h"

#include "shared/counters.h"
#include "shared/dbstats.h"

#include "storage/fd.h"

#include <unistd.h>

#define FILE_NAME PGSTAT_STAT_PERMANENT_DIRECTORY "/zheap.stat"
#define FILE_VERSION 1

typedef struct Section {
    Oid database;
    uint32 nminutes;
    uint64 ntables;
    ZDbTotals totals;
} Section;

static const uint32 header[] = {0x7a737461, FILE_VERSION, sizeof(Section), sizeof(ZMinute),
                                sizeof(ZTableTotals)};

static bool read_items(FILE *file, void *to, Size size, Size count)
{
    return fread(to, size, count, file) == count;
}

static bool read_file(FILE *file, ZMinute *minutes)
{
    uint32 found[lengthof(header)];
    Section section;
    ZTableTotals table;

    if (!read_items(file, found, sizeof(found), 1) || memcmp(found, header, sizeof(header)) != 0)
        return false;
    while (read_items(file, &section, sizeof(section), 1)) {
        if (!OidIsValid(section.database))
            return true;
        if (section.nminutes > ZDB_HISTORY_MINUTES ||
            !read_items(file, minutes, sizeof(ZMinute), section.nminutes))
            return false;
        for (uint32 i = 0; i < section.nminutes; i++) {
            NameStr(minutes[i].holder.name)[NAMEDATALEN - 1] = '\0';
            NameStr(minutes[i].writer.name)[NAMEDATALEN - 1] = '\0';
        }
        zdbstats_restore(section.database, &section.totals, minutes, (int)section.nminutes);
        for (uint64 i = 0; i < section.ntables; i++) {
            if (!read_items(file, &table, sizeof(table), 1))
                return false;
            zcounters_restore(section.database, &table);
        }
    }
    return false;
}

void zpersist_forget(void)
{
    (void)unlink(FILE_NAME);
}

void zpersist_load(void)
{
    LWLockAcquire(&zheap_shmem->load_lock, LW_EXCLUSIVE);
    FILE *file = zheap_shmem->counters_loaded ? NULL : AllocateFile(FILE_NAME, PG_BINARY_R);

    zheap_shmem->counters_loaded = true;
    if (file != NULL) {
        ZMinute *minutes = palloc(ZDB_HISTORY_MINUTES * sizeof(ZMinute));

        if (!read_file(file, minutes))
            ereport(LOG, errmsg("ignoring the rest of \"%s\", which is damaged or of another "
                                "version of zheap",
                                FILE_NAME));
        pfree(minutes);
        FreeFile(file);
        zpersist_forget();
    }
    LWLockRelease(&zheap_shmem->load_lock);
}

/* An error in writing shows when the file is closed. */
static void write_database(FILE *file, Oid database, ZMinute *minutes)
{
    HTAB *tables = zcounters_totals(database);
    Section section = {database, zdbstats_history(database, minutes), hash_get_num_entries(tables),
                       zdbstats_totals(database)};
    HASH_SEQ_STATUS scan;
    ZTableTotals *table;

    (void)fwrite(&section, sizeof(section), 1, file);
    (void)fwrite(minutes, sizeof(ZMinute), section.nminutes, file);
    hash_seq_init(&scan, tables);
    while ((table = hash_seq_search(&scan)) != NULL)
        (void)fwrite(table, sizeof(*table), 1, file);
    hash_destroy(tables);
}

void zpersist_save(void)
{
    ZMinute *minutes = palloc(ZDB_HISTORY_MINUTES * sizeof(ZMinute));
    FILE *file = AllocateFile(FILE_NAME, PG_BINARY_W);
    bool failed = file == NULL;
    ListCell *cell;

    if (file != NULL) {
        (void)fwrite(header, sizeof(header), 1, file);
        foreach (cell, zdbstats_list())
            write_database(file, lfirst_oid(cell), minutes);
        (void)fwrite(&(Section){0}, sizeof(Section), 1, file);
        failed = ferror(file) != 0;
        failed |= FreeFile(file) != 0;
    }
    if (failed)
        ereport(LOG, errcode_for_file_access(), errmsg("could not write \"%s\": %m", FILE_NAME));
    pfree(minutes);
}
