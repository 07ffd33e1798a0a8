"""A thread with a connection and a random sequence of its own."""

import random
import threading
import traceback
from collections import Counter

from session import Difference, Session


class Actor(threading.Thread):
    """Repeats `step` until `stop` is set, and sets it on finding a difference."""

    def __init__(self, name: str, seed: int, stop: threading.Event) -> None:
        super().__init__(name=name, daemon=True)
        self.rng = random.Random(f"{seed} {name}")
        self.stop = stop
        self.session = Session(name)
        self.counts: Counter[str] = Counter()
        self.failure: str | None = None

    def step(self) -> None:
        raise NotImplementedError

    def run(self) -> None:
        try:
            while not self.stop.is_set():
                self.step()
        except Exception as error:
            cause = str(error) if isinstance(error, Difference) else traceback.format_exc()
            history = "\n".join(self.session.history)
            self.failure = f"{self.name} last ran:\n{history}\n\n{self.name}: {cause}"
            self.stop.set()
        finally:
            self.session.connection.close()
