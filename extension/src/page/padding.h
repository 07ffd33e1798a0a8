/*
 * An image is a heap tuple's bitmap and values without the padding. Logical decoding cannot look
 * at a table's columns when it reads WAL, so an insert logs where the padding goes.
 *
 * That is a list of numbers for each row: 8 times the bytes to copy, plus the zeroes to add after
 * them. A 0, or the end of the data, ends the list, and the rest of the row is copied.
 */
#ifndef ZHEAP_PAGE_PADDING_H
#define ZHEAP_PAGE_PADDING_H

#include "page/row.h"
#include "page/varint.h"

/* No page's rows need more: a number of up to 3 bytes comes only before a value of 2 or more. */
#define ZPADDING_MAX (2 * BLCKSZ)

/* For a whole image with no value out of line. Returns the end of the list. */
extern char *zpadding_put(char *to, TupleDesc desc, ZImage image);

/* The length of the heap tuple for an image, whose list is the next. */
extern Size zpadding_tuple_len(ZImage image, ZCursor lists);

/* Fills that tuple, and moves on to the next list. */
extern void zpadding_form_tuple(ZImage image, ZCursor *lists, HeapTupleHeader tuple);

#endif
