/*
 * The tables whose undo is in one store, from the catalog.
 */
#ifndef ZHEAP_UNDO_TABLES_H
#define ZHEAP_UNDO_TABLES_H

#include "compat.h"

/* Whether any zheap table with this persistence has a page. Locks none of them. */
extern bool ztables_have_pages(char persistence);

/* The OIDs of all zheap tables with this persistence, in order. */
extern List *ztables_list(char persistence);

#endif
