"""A whole model on a device: from text or tensors to embeddings, labels or new text."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from . import runtime
from .description import Description
from .device import Device
from .errors import InputError
from .text import Tokenizer

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import SupportsInt

    from numpy.typing import ArrayLike

    from .runtime import Floats, Tensors

    Text = str | tuple[str, str]
    Batch = Iterable[Text | ArrayLike] | Mapping[str, ArrayLike]
    Choose = Callable[[Floats], SupportsInt]


@dataclass
class Result:
    """Of one sequence. What a model does not give is None."""

    # All its outputs, with the names of `attnforge run` and no batch axis.
    tensors: Tensors
    hidden: Floats
    logits: Floats | None = None
    embedding: Floats | None = None
    # The likeliest label and its score: one pair, or one for each unmasked token.
    predictions: list[tuple[str, float]] | None = None
    # From generate(): the prompt and then the new tokens; and, if it was text, what they add.
    ids: list[int] | None = None
    text: str | None = None


def _texts_of(item: object) -> tuple[str, ...] | None:
    """One text or a pair, if it is that."""
    texts = tuple(item) if isinstance(item, (list, tuple)) else (item,)
    if not any(isinstance(text, str) for text in texts):
        return None
    if isinstance(item, str) or (len(texts) == 2 and all(isinstance(t, str) for t in texts)):
        return texts
    raise InputError("Each item of a batch must be a text, a pair of texts, or numbers")


class Model:
    """A run raises RangeError rather than give results that fixed point has spoilt."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._model = Description(device.vectors)
        self._handle = runtime.Handle("model", device.handle, self._model.handle)

    def embed(self, texts: Iterable[Text]) -> Floats:
        """Gives [texts, width]."""
        if "output.sentence_embedding.poolings" not in self._model:
            raise InputError("An embedding needs a checkpoint that names a pooling")
        return np.array([result.embedding for result in self.run(texts)], np.float32)

    def classify(self, texts: Iterable[Text]) -> list[tuple[str, float]]:
        """Gives the likeliest label of each text or pair, with its score."""
        if "output.logits.poolings" not in self._model:
            raise InputError("A label needs a sequence classifier")
        return [pair for result in self.run(texts) for pair in result.predictions or []]

    def run(
        self,
        batch: Batch | None = None,
        token_type_ids: Any = None,
        attention_mask: Any = None,
        **tensors: Any,
    ) -> list[Result]:
        """Each item is a text, a pair of texts, or one sequence of the model's first input.

        Any other input goes by its name. `batch` may also be a mapping of all the inputs.
        """
        tensors.update(token_type_ids=token_type_ids, attention_mask=attention_mask)
        with self._device.lock:
            sequences, _ = self._read(batch, tensors, to_continue=False)
            parts = runtime.call("run", self._handle, self._model.handle, sequences).parts
            return [self._result(part) for part in parts]

    def generate(
        self, prompt: Text | ArrayLike, new_tokens: int, choose: Choose | None = None
    ) -> Result:
        """Stops early at a stop token or string.

        `choose` takes each step's logits, as the checkpoint's rules leave them, and gives its
        token. With none, the likeliest is taken.
        """
        return self.generate_each([prompt], new_tokens, choose)[0]

    def generate_each(
        self, batch: Batch | None, new_tokens: int, choose: Choose | None = None, **tensors: Any
    ) -> list[Result]:
        """Takes prompts as run() does, and continues each."""
        if new_tokens < 1:
            raise InputError(f"Cannot generate {new_tokens} tokens; ask for at least one")
        with self._device.lock:
            if choose is None:
                runtime.call("require_greedy", self._model.handle)
            prompts, are_texts = self._read(batch, tensors, to_continue=True)
            # Every prompt is checked before any is run.
            generations = [
                runtime.Handle("begin", self._handle, prompts, index, int(new_tokens))
                for index in range(runtime.call("batch_size", prompts).number)
            ]
            return [
                self._continue(each, choose or np.argmax, index in are_texts)
                for index, each in enumerate(generations)
            ]

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return Tokenizer(self._device.vectors, self._model)

    def _read(
        self, batch: Batch | None, named: dict[str, Any], to_continue: bool
    ) -> tuple[runtime.Handle, set[int]]:
        """Gives the sequences, and the indexes of those that were texts."""
        named = {name: given for name, given in named.items() if given is not None}
        first = self._model.text("inputs")
        is_array = isinstance(batch, np.ndarray) and batch.dtype.kind in "biuf"
        if batch is None or is_array or isinstance(batch, Mapping):
            whole: dict[str, Any] = {first: batch} if is_array else {}
            if isinstance(batch, Mapping):
                whole.update(batch)
            if twice := sorted({*whole} & {*named}):
                raise InputError(f"{twice[0]} was given twice; give it once")
            if not whole and not named:
                raise InputError(f"There is no input; give {first}")
            return self._model.batch([{**whole, **named}], [False]), set()

        # The sequences may differ in length, so each is a part of its own.
        items = [batch] if isinstance(batch, str) else list(batch)
        shared = {"layout": named.pop("layout")} if "layout" in named else {}
        rows = {name: list(given) for name, given in named.items()}
        for name, given in rows.items():
            if len(given) != len(items):
                raise InputError(f"{name} has {len(given)} rows, for {len(items)} sequences")
        parts: list[dict[str, Any]] = []
        texts = [_texts_of(item) for item in items]
        for index, (item, text) in enumerate(zip(items, texts)):
            own = self._tokenizer.encode(text, to_continue) if text else {first: item}
            parts.append({**own, **shared, **{name: rows[name][index] for name in rows}})
        sequences = self._model.batch(parts, [text is not None for text in texts])
        if runtime.call("batch_size", sequences).number != len(items):
            raise InputError(f"Each item of a list must be one sequence's {first}, not a batch")
        return sequences, {index for index, text in enumerate(texts) if text}

    def _continue(self, generation: runtime.Handle, choose: Choose, is_text: bool) -> Result:
        stop_strings = self._model.texts("decoding.stopStrings")
        prompt = runtime.call("generated", generation, self._model.handle).parts[0]["sequences"]
        opening, new = [int(token) for token in prompt], []
        done = False
        while not done:
            new.append(int(choose(runtime.call("next_scores", generation).parts[0]["scores"])))
            done = bool(runtime.call("accept", generation, new[-1]).number)
            if stop_strings and not done:
                done = self._tokenizer.ends_in(opening + new, stop_strings)

        result = self._result(runtime.call("generated", generation, self._model.handle).parts[0])
        result.ids = opening + new
        if is_text:
            stops = self._model.integers("stopTokens")
            shown = [token for token in new if token not in stops]
            result.text = self._tokenizer.continuation(opening, shown)
        return result

    def _result(self, tensors: Tensors) -> Result:
        pairs = tensors.pop("predictions", None)
        hidden = tensors[self._model.text("outputs")]
        result = Result(tensors, hidden, tensors.get("logits"), tensors.get("sentence_embedding"))
        if pairs is not None:
            labels = self._model.texts("labels")
            result.predictions = [(labels[int(label)], float(score)) for label, score in pairs]
        return result
