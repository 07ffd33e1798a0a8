/*
 * What a transaction must write to its rows before it is prepared.
 */
#ifndef ZHEAP_ROW_PREPARE_H
#define ZHEAP_ROW_PREPARE_H

/* Its unwritten locks, which must outlast a crash from now on. */
extern void zprepare_write_locks(void);

#endif
