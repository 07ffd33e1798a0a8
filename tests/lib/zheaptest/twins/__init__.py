"""Twin tables, one heap and one zheap, that get the same changes and must stay equal.

tables      the pairs, and their keys
changes     random statements that write or lock
scans       every way of reading and comparing a pair
actor       a client in a thread of its own
writer      the actor that changes both twins
background  the actors that read, vacuum and rebuild
ledger      what the clients were told of their commits
load        all those actors, in the background of a test
checks      what must hold after a recovery
"""
