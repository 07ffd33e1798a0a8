/*
 * zheap as a resource manager of the server's WAL.
 */
#ifndef ZHEAP_WAL_RMGR_H
#define ZHEAP_WAL_RMGR_H

extern void zwal_register(void);

#endif
