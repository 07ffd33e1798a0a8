"""What the Python tests share. It works under tests/bin/with-server, which puts it on the path.

environment  the folders and make's variables
waiting      waiting for a condition
programs     running a program
client       a plain connection
session      a connection that fails on any surprise, and outcomes to compare with heap's
server       the one server that with-server has started
cluster      a server that a test starts, copies and kills
farm         a folder of those, which checks their logs
report       measured figures, set against their goals
histories    long histories of every kind, and work to try on them
purging      waiting for purge, and checking what it has left
rewriting    an online rewrite in the background, and checking that it has left nothing
stops        the points at which a test build can be held or killed
twins        heap and zheap tables that get the same changes
"""
