"""What with-server and make tell a test."""

import os
from pathlib import Path

if "ZHEAP_TEST_DIR" not in os.environ:
    raise RuntimeError("there is no server: see 'make help', or use tests/bin/with-server")

REPO = Path(__file__).resolve().parents[3]
TOOLS = REPO / "tests/bin"

# The servers' user can write here, and with-server removes it.
TEST_DIR = Path(os.environ["ZHEAP_TEST_DIR"])
BINDIR = (TEST_DIR / "bin").resolve()
# This outlasts the run, so it takes what a failed test keeps.
BUILD = Path(os.environ["ZHEAP_BUILD"])

# On older servers, heap itself mishandles a row that changes while MERGE waits for it.
MERGE_CAN_RACE = not os.environ.get("ZHEAP_TEST_OLD_RECHECKS")


def variable(name: str, default: int, least: int = 1) -> int:
    """A number from the environment, which is where make puts its arguments."""
    text = os.environ.get(name, str(default))
    if not text.isdecimal() or int(text) < least:
        raise SystemExit(f"{name} must be an integer of at least {least}, not {text!r}")
    print(f"{name}={text}", flush=True)
    return int(text)


def first_seed() -> int:
    return variable("SEED", 1, least=0)


def subject_am() -> str:
    """The access method under test. With heap, a test tests itself."""
    am = os.environ.get("AM", "zheap")
    if am not in ("zheap", "heap"):
        raise SystemExit(f"AM must be zheap or heap, not {am!r}")
    print(f"AM={am}", flush=True)
    return am
