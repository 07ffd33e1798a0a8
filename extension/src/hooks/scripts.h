/*
 * Scripts that go over all of a database's objects, or restore them, must not trip over zheap's.
 */
#ifndef ZHEAP_HOOKS_SCRIPTS_H
#define ZHEAP_HOOKS_SCRIPTS_H

#include "compat.h"

/* Whether a utility statement has nothing to do, and must succeed without being run. */
extern bool zscripts_is_moot(Node *statement);

#endif
