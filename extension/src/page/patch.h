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

/*
 * Most patches replace a few bytes in one place. Applies such a one, if it suits the image; or else
 * returns false.
 */
static inline bool zpatch_overwrite(const char *patch, Size patch_len, char *image, Size len)
{
    if (patch_len <= 2 || patch_len > 2 + sizeof(uint64))
        return false;
    Size skip = (uint8)patch[0];
    Size count = patch_len - 2;

    if (skip >= 0x80 || (uint8)patch[1] != 2 * count || skip + count > len)
        return false;
    for (Size i = 0; i < count; i++)
        image[skip + i] = patch[2 + i];
    return true;
}

#endif
