/*
 * Which indexes purge may search for a dead row's entry. Many are gone already, so a search that
 * finds none must prove that there is none. Else the entry would lead to the TID's next row.
 */
#ifndef ZHEAP_INDEX_SEARCHABLE_H
#define ZHEAP_INDEX_SEARCHABLE_H

#include "check.h"

/* Dead rows may hold values of another type in columns after `sound_columns`. */
extern bool zindex_is_searchable(Relation table, Relation index, int sound_columns);

#endif
