"""An embedder and a reranker take turns on a Board that is the user's own."""

import json
import sys

from tiny_host import Device, LibraryBoard, Model, self_test
from tiny_host.hardware import WEIGHT_BUFFERS


class OwnBoard:
    """It counts the bytes that go to the weights, and can be short of memory once."""

    def __init__(self, inner):
        self.read_register, self.write_register = inner.read_register, inner.write_register
        self.inner, self.read = inner, inner.read
        self.weight_bytes, self.is_full = 0, False

    def allocate(self, buffer, size):
        address = self.inner.allocate(buffer, size)
        if self.is_full and buffer == WEIGHT_BUFFERS[-1]:
            self.is_full = False
            raise MemoryError("full")
        return address

    def write(self, buffer, offset, data):
        self.weight_bytes += data.size * (buffer in WEIGHT_BUFFERS)
        self.inner.write(buffer, offset, data)


library, other_vectors = sys.argv[1:]
board = OwnBoard(LibraryBoard(library=library))
first = Device(board, "vectors", 600)
embedder, reranker = Model(first), Model(Device(board, other_vectors, 600))


def take_turns():
    loaded = board.weight_bytes
    for _ in range(2):
        print(json.dumps(embedder.run(["the cat sat"])[0].hidden.ravel().tolist()))
        print(json.dumps(reranker.run([("a cat", "the dog")])[0].hidden.ravel().tolist()))
    assert board.weight_bytes == loaded > 0


take_turns()
board.is_full = True
try:
    Device(board, "vectors")
except MemoryError:
    take_turns()
assert self_test(first) > 0
