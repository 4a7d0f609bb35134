"""Generates while other runs share the board: from inside `choose`, and from other threads."""

import sys
from concurrent.futures import ThreadPoolExecutor

from tiny_host import Device, InputError, LibraryBoard, Model

board = LibraryBoard(library=sys.argv[1])
model = Model(Device(board, "vectors", 600))
alone = model.generate([3, 1, 4], 3).logits


def after(run):
    def choose(logits):
        run([[9, 2, 6, 5]])
        return logits.argmax()

    return choose


# Each new Device also moves the cache to a larger buffer.
elsewhere = after(lambda batch: Model(Device(board, "vectors", 600)).run(batch))
print((model.generate([3, 1, 4], 3, elsewhere).logits == alone).all())
with ThreadPoolExecutor(2) as threads:
    print((next(threads.map(model.generate, [[3, 1, 4], [2, 7]], [3, 3])).logits == alone).all())
try:
    model.generate([3, 1, 4], 3, after(model.run))
except InputError as error:
    print(error)
