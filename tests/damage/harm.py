"""The kinds of damage that a page can take."""

import random
import struct

PAGE = 8192
HEADER = 24


def pick_place(rng: random.Random, page: bytearray) -> int:
    """Each part of the page is as likely as the next, however small, and the gap is left out."""
    lower, upper, special = struct.unpack_from("3H", page, 12)
    parts = [(0, HEADER), (HEADER, lower), (upper, special), (upper, special), (special, PAGE)]
    return rng.randrange(*rng.choice([(a, b) for a, b in parts if a < b <= PAGE] or [(0, PAGE)]))


def harm(rng: random.Random, page: bytearray, neighbour: bytearray) -> None:
    """Changes at least one byte."""
    before = bytes(page)
    while page == before:
        at = pick_place(rng, page)
        length = min(rng.choice([1, 1, 2, 4, 8, 64, 512]), PAGE - at)
        kind = rng.randrange(20)
        if kind < 6:
            page[at] ^= 1 << rng.randrange(8)
        elif kind < 8:
            page[at] = (page[at] + rng.choice([-1, 1])) % 256
        elif kind < 13:
            page[at : at + length] = rng.randbytes(length)
        elif kind < 16:
            page[at : at + length] = rng.choice([b"\x00", b"\xff"]) * length
        elif kind < 18:
            page[at : at + length] = neighbour[at : at + length]
        elif kind == 18:
            half = slice(*rng.choice([(0, PAGE // 2), (PAGE // 2, PAGE)]))
            page[half] = neighbour[half]
        else:
            page[:] = rng.choice([neighbour, bytearray(PAGE)])
