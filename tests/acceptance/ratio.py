"""Pairs of figures as a ratio, with the statistic of `zheapctl bench` (see docs/bench.md)."""

import math
import statistics
from collections.abc import Iterable


class Ratio:
    def __init__(self, pairs: Iterable[tuple[float, float]]) -> None:
        """Each pair has heap's figure, then zheap's."""
        heap, zheap = zip(*pairs, strict=True)
        ratios = sorted(z / h for h, z in zip(heap, zheap, strict=True))
        self.heap, self.zheap, self.median = map(statistics.median, (heap, zheap, ratios))
        self.range = (ratios[0], ratios[-1])
        # The sign test's interval leaves out what fair coins would give less than once in 40.
        count = len(ratios)
        tails = (sum(math.comb(count, n) for n in range(k + 1)) / 2**count for k in range(count))
        rank = sum(tail <= 0.025 for tail in tails)
        self.interval = (ratios[rank - 1], ratios[-rank]) if rank else None

    def verdict(self, higher_is_better: bool) -> str:
        if self.interval is None:
            return "too_few_pairs"
        low, high = self.interval
        if low <= 1 <= high or 1 / 1.02 <= self.median <= 1.02:
            return "tie" if low >= 0.8 and high <= 1.25 else "too_noisy"
        return "better" if (self.median > 1) == higher_is_better else "worse"

    def __str__(self) -> str:
        low, high = self.interval or self.range
        return f"{self.median:.3f} ({low:.3f} to {high:.3f})"
