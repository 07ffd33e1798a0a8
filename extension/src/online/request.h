/*
 * What a user has asked of zheap.rewrite().
 */
#ifndef ZHEAP_ONLINE_REQUEST_H
#define ZHEAP_ONLINE_REQUEST_H

#include "check.h"

typedef struct ZRequest {
    Oid relid;
    Oid method;      /* invalid to keep the table's */
    Oid order_by;    /* an index, or invalid */
    double max_rate; /* bytes a second, or 0 */
    double max_wait; /* seconds, for the lock of the swap */
    bool is_online;
} ZRequest;

/* Needs no lock, so that nobody can lock a table that is not theirs. */
extern void zrequest_check_owner(const ZRequest *request);

/* Raises an error unless the locked table can be rewritten as asked. */
extern void zrequest_check(const ZRequest *request, Relation table);

static inline Oid zrequest_method(const ZRequest *request, Relation table)
{
    return OidIsValid(request->method) ? request->method : table->rd_rel->relam;
}

#endif
