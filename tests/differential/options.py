"""The options that both differential tests have."""

import argparse
import os

MERGE_CAN_RACE = not os.environ.get("ZHEAP_TEST_OLD_RECHECKS")


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def add_common_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--am", choices=["zheap", "heap"], default="zheap", help="heap tests the test itself"
    )
