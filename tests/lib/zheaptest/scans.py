"""Making the planner take one kind of scan."""

SCANS = ["seqscan", "indexscan", "bitmapscan"]


def only_scan(chosen: str, scope: str = "SESSION") -> str:
    return "; ".join(f"SET {scope} enable_{kind} = {kind == chosen}" for kind in SCANS)
