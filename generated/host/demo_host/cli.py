"""Loads the images, runs the self-test, and then any input."""

from __future__ import annotations

import argparse
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from .boards import Board, LibraryBoard, PynqBoard
from .description import Description
from .device import Device, self_test
from .errors import HardwareError, InputError, PlatformError
from .hardware import USUAL_TIMEOUT
from .model import Model, Result
from .tensor_files import read_tensors, refuse_replacing, write_tensors


def token_ids(text: str) -> list[int]:
    return [int(word) for word in text.split(",")]


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("--bitstream", default="", metavar="FILE", help="a .bit for PYNQ, or an .xclbin for XRT")
    add("--device", type=int, default=0, metavar="N", help="which card; default 0")
    add("--library", metavar="FILE", help="another board's library, such as the simulated one")
    add("--vectors", default="vectors", metavar="DIR", help="the images; default vectors")
    add(
        "--timeout",
        type=float,
        default=USUAL_TIMEOUT,
        metavar="SECONDS",
        help="give up when no command finishes in this time; default %(default)g",
    )
    add("--no-self-test", dest="self_test", action="store_false")
    add_input = parser.add_mutually_exclusive_group().add_argument
    add_input("--text", action="append", help="a text; repeat it for a batch")
    add_input("--ids", action="append", type=token_ids, help="token ids, as 101,7592,102; likewise")
    add_input("--input", action="append", metavar="FILE", help="tensors: .npz or .npy")
    add("--text-pair", action="append", metavar="TEXT", help="the second text of each --text")
    add("--types", action="append", type=token_ids, help="the token types of each --ids")
    add("--new-tokens", type=int, metavar="N", help="generate up to this many tokens")
    add(
        "--greedy",
        action="store_true",
        help="take the likeliest token, even if the checkpoint asks for beam search",
    )
    add("--output", metavar="FILE.npz")

    options = parser.parse_args()
    options.has_input = bool(options.text or options.ids or options.input)
    if not options.has_input and (options.output or options.new_tokens is not None):
        parser.error("--output and --new-tokens need --text, --ids or --input; add one")
    if len(options.input or []) > 1:
        parser.error("--input was given twice; put all the tensors in one .npz file")
    if options.text_pair and len(options.text_pair) != len(options.text or []):
        parser.error("--text-pair must be given once for each --text")
    if options.types and len(options.types) != len(options.ids or []):
        parser.error("--types must be given once for each --ids")
    if options.output and Path(options.output).suffix != ".npz":
        parser.error(f"--output: {options.output} must end in .npz")
    if not options.timeout > 0:
        parser.error("--timeout must be more than 0")
    return options


def _open_board(options: argparse.Namespace) -> Board:
    if options.bitstream.endswith(".bit"):
        return PynqBoard(options.bitstream)
    if not options.library and not Path(options.bitstream).is_file():
        raise InputError("--bitstream must name a .bit or .xclbin file; check the path")
    return LibraryBoard(options.bitstream, options.device, options.library)


def _describe(result: Result, model: Description) -> str:
    if result.text is not None:
        return result.text
    if result.ids:
        return ",".join(map(str, result.ids))
    if result.predictions is not None:
        style = ".1%" if model.text("scoring") == "softmax" else "#g"
        return " ".join(f"{label} ({score:{style}})" for label, score in result.predictions)
    if result.embedding is not None:
        return " ".join(f"{value:g}" for value in result.embedding)
    return f"Computed {result.hidden.shape[-2]} rows"


def _note(message: object) -> None:
    print(message, file=sys.stderr)


def _inputs(options: argparse.Namespace, model: Description) -> dict[str, Any]:
    """As Model.run takes them."""
    if options.input:
        return {"batch": read_tensors(options.input[0])}
    model.require_input("input_ids")
    if options.text_pair:
        return {"batch": list(zip(options.text, options.text_pair))}
    return {"batch": options.text or options.ids, "token_type_ids": options.types}


def _run(options: argparse.Namespace) -> None:
    if options.output:
        files = [*(options.input or []), options.bitstream, options.library or ""]
        images = [path for path in Path(options.vectors).glob("*") if path.suffix != ".npz"]
        refuse_replacing(options.output, [*map(Path, files), *images])
    description = Description(options.vectors)
    inputs = _inputs(options, description) if options.has_input else None
    device = Device(_open_board(options), options.vectors, options.timeout)
    if options.self_test:
        _note(f"The self-test passed: {self_test(device)} values, bit for bit")
    if inputs is None:
        return

    cycles_before = device.cycles
    model = Model(device)
    if options.new_tokens is None:
        results = model.run(**inputs)
    else:
        choose = np.argmax if options.greedy else None
        results = model.generate_each(new_tokens=options.new_tokens, choose=choose, **inputs)
    for result in results:
        print(_describe(result, description))
    _note(f"The accelerator took {device.cycles - cycles_before} cycles")
    if options.output:
        write_tensors(options.output, description.stack([result.tensors for result in results]))


def main() -> int:
    warnings.showwarning = lambda message, *_: _note(f"Warning: {message}")
    try:
        _run(_parse_options())
    except (HardwareError, InputError, PlatformError) as error:
        _note(error)
        return error.exit_code
    return 0
