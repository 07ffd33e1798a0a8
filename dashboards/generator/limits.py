"""The thresholds that alerts and panels share, so that a panel turns red when an alert fires."""

CAP_WARNING = 0.5
CAP_CRITICAL = 0.8
FULL_WITHIN_SECONDS = 30 * 60
DISCARDABLE_BYTES = 64 * 1024 * 1024
XID_AGE_WARNING = 500_000_000
XID_AGE_CRITICAL = 1_000_000_000
OVERFLOW_SHARE = 0.05
MOVED_SHARE = 0.1
STALE_SLOT_MINUTES = 15
PURGE_LATE_SECONDS = 5 * 60

# A share of fewer events than this, each second, says little.
LEAST_RATE = 10

# A holder that is younger than this is an ordinary statement.
LASTING_SECONDS = 5

# A graph of undo reaches at least this high, so that a trickle does not look like a flood.
NOTABLE_BYTES = 16 * 1024 * 1024
