"""Uses the Python module as a notebook would, on the simulated board that it is given."""

import sys

from tiny_host import Device, HardwareError, InputError, LibraryBoard, Model
from tiny_host.hardware import Register


class InterruptedBoard(LibraryBoard):
    """Ctrl-C comes just after a start."""

    interrupts = False

    def write_register(self, offset, value):
        super().write_register(offset, value)
        if offset == Register.CONTROL and self.interrupts:
            self.interrupts = False
            raise KeyboardInterrupt


board = InterruptedBoard(library=sys.argv[1])
model = Model(Device(board, "vectors"))
board.interrupts = True
for _ in range(2):
    try:
        model.classify(["a dog"])
    except KeyboardInterrupt:
        pass
    except HardwareError as error:
        print(error)

# The run that was given up ends, and nobody reads its done bit.
cycles = None
while cycles != (cycles := board.read_register(Register.CYCLES)):
    pass
[(label, probability)] = model.classify(["the cat"])
print(f"{label} {probability:.5f}")
results = model.run([[2, 5, 3], [2, 3]], attention_mask=[[1, 1, 1], [1, 0]])
print([each.hidden.shape for each in results], [bool(each.hidden[1].any()) for each in results])

board.read_register = lambda offset: 7
try:
    Device(board, "vectors")
except InputError as error:
    print(error)
