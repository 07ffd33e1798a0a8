/*
 * Keeping undo for standbys that send no feedback. The primary cannot know their snapshots, so the
 * mark follows the horizon at a distance of zheap.standby_undo_time.
 */
#ifndef ZHEAP_DISCARD_STANDBYS_H
#define ZHEAP_DISCARD_STANDBYS_H

#include "undo/store.h"

extern void zstandbys_install(void);

/* Returns how far the mark may rise: `horizon`, or less. Hold the discard lock. */
extern ZXid zstandbys_hold(ZUndo *undo, ZXid horizon);

/* Whether undo is being kept for standbys, whose queries a cleanup may cancel. */
extern bool zstandbys_need_care(ZUndo *undo);

#endif
