/*
 * Work that must go on past a damaged page.
 */
#ifndef ZHEAP_SHARED_ATTEMPT_H
#define ZHEAP_SHARED_ATTEMPT_H

#include "compat.h"

typedef enum ZCatch {
    ZCATCH_DAMAGE, /* data_corrupted */
    ZCATCH_FAULTS  /* any error that bad data may cause: not a cancel, a conflict or lack of room */
} ZCatch;

/*
 * Runs `work` in a subtransaction, and returns the error that it caught, or NULL. Hold no buffer
 * lock. Memory is the caller's throughout.
 */
extern ErrorData *zattempt(void (*work)(void *), void *state, ZCatch catches);

#endif
