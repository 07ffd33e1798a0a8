/*
 * Patches: the bytes that turn one row image into another. Undo holds the patch that goes back, and
 * WAL the one that goes forward as well.
 */
#ifndef ZHEAP_PAGE_PATCH_H
#define ZHEAP_PAGE_PATCH_H

#include "page/row.h"

/* Enough for any patch between images that fit a page. */
#define ZPATCH_MAX (BLCKSZ + 512)

typedef struct ZPatch {
    Size len;
    char data[ZPATCH_MAX];
} ZPatch;

extern void zpatch_diff(ZImage from, ZImage to, ZPatch *forward, ZPatch *back);

/* The image's length after the patch, or -1 if the patch does not suit an image of `len` bytes. */
extern int zpatch_result_len(const char *patch, Size patch_len, Size len);

/* The patch must have passed zpatch_result_len, and `image` must have room for the result. */
extern void zpatch_apply(const char *patch, Size patch_len, char *image, Size len);

#endif
