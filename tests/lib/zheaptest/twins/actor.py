"""A thread with a connection and a random sequence of its own."""

import random
import threading
import traceback
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from zheaptest.session import DISCONNECTED, Difference, Interrupted, Session
from zheaptest.twins.tables import PAIRS, Pair


@dataclass(frozen=True)
class Race:
    """What the actors of one run share."""

    seed: int
    dsn: str = ""
    pairs: tuple[Pair, ...] = tuple(PAIRS)
    # The errors after which an actor starts over, because the test causes them.
    provoked: tuple[str, ...] = ()
    stop: threading.Event = field(default_factory=threading.Event)


class Actor(threading.Thread):
    """Repeats `step` until `stop` is set, and sets it on finding a difference."""

    def __init__(self, name: str, race: Race) -> None:
        super().__init__(name=name, daemon=True)
        self.rng = random.Random(f"{race.seed} {name}")
        self.race = race
        self.stop = race.stop
        self.session = Session(name, race.dsn, race.provoked)
        self.counts: Counter[str] = Counter()
        self.failure: str | None = None
        self.disconnected = False

    def step(self) -> None:
        raise NotImplementedError

    def start_over(self) -> None:
        """Cleans up after a provoked error, which may strike here too."""
        if self.session.connection.closed:
            self.session = Session(self.name, self.race.dsn, self.race.provoked)
        elif self.session.connection.info.transaction_status:
            self.session.run("ROLLBACK")
        self.session.run("CLOSE ALL")

    def survives(self, action: Callable[[], None]) -> bool:
        """Whether the action ended without a provoked error."""
        try:
            action()
        except Interrupted as error:
            if error.sqlstate not in self.race.provoked:
                raise
            self.counts[f"interrupted: {error.sqlstate}"] += 1
            return False
        return True

    def run(self) -> None:
        try:
            while not self.stop.is_set():
                if not self.survives(self.step):
                    while not self.survives(self.start_over):
                        pass
        except Exception as error:
            cause = str(error) if isinstance(error, Difference) else traceback.format_exc()
            history = "\n".join(self.session.history)
            self.failure = f"{self.name} last ran:\n{history}\n\n{self.name}: {cause}"
            self.disconnected = isinstance(error, Interrupted) and error.sqlstate == DISCONNECTED
            self.stop.set()
        finally:
            self.session.close()
