/*
 * How a link is stored within an undo record. An xid is stored as its distance from the record's
 * own, on either side; 0 means none.
 */
#ifndef ZHEAP_UNDO_LINK_H
#define ZHEAP_UNDO_LINK_H

#include "page/page.h"
#include "page/varint.h"

static inline char *xid_put(char *to, ZXid xid, ZXid own)
{
    return varint_put(to, xid == 0 ? 0 : (xid <= own ? (own - xid) * 2 + 1 : (xid - own) * 2));
}

static inline ZXid cursor_xid(ZCursor *in, ZXid own)
{
    uint64 code = cursor_varint(in);

    return code == 0 ? 0 : ((code & 1) ? own - code / 2 : own + code / 2);
}

static inline char *link_put(char *to, ZLink link, ZXid own)
{
    to = xid_put(to, link.xid, own);
    return link.xid == 0 ? to : varint_put(varint_put(to, link.block), link.recno);
}

static pg_attribute_always_inline ZLink cursor_link(ZCursor *in, ZXid own)
{
    ZLink link = {.xid = cursor_xid(in, own)};

    if (link.xid != 0) {
        link.block = cursor_varint(in);
        link.recno = cursor_varint(in);
    }
    return link;
}

#endif
