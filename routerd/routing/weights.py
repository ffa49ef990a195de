"""The assessor's trained numbers, and the arithmetic on them."""

from math import sqrt
from operator import mul

from msgspec import Struct

from routerd.routing.wording import Lexicon

ZERO = 128  # the byte that stands for a weight of nothing


class Table(Struct, frozen=True):
    """A row of bytes for each hashed feature: its weight for each score, then how rare it is."""

    rows: bytes
    scales: tuple[float, ...]  # what one step of a byte is worth, for each score

    def scores(self, buckets: set[int]) -> list[float]:
        width = len(self.scales) + 1
        rows = self.rows
        # Joined rows let each column be summed in C.
        found = b"".join([rows[bucket * width : (bucket + 1) * width] for bucket in buckets])
        norm = sqrt(sum(found[width - 1 :: width])) or 1
        zero = ZERO * len(buckets)
        return [(sum(found[column::width]) - zero) * scale / norm for column, scale in enumerate(self.scales)]


class Layer(Struct, frozen=True):
    rows: tuple[tuple[float, ...], ...]
    biases: tuple[float, ...]

    def __call__(self, inputs: list[float]) -> list[float]:
        return [sum(map(mul, row, inputs), bias) for row, bias in zip(self.rows, self.biases, strict=True)]


class Network(Struct, frozen=True):
    """One hidden layer, whose output layer also sees the inputs."""

    hidden: Layer
    output: Layer

    def __call__(self, inputs: list[float]) -> list[float]:
        return self.output(inputs + [max(value, 0.0) for value in self.hidden(inputs)])


class Weights(Struct, frozen=True):
    tables: tuple[Table, ...]  # one for each group of features
    recorded: Network  # calibrated on real conversations
    written: Network  # knows the rarer kinds of prompt better
    style: Layer  # the log odds that a prompt is more like the written ones
    lexicon: Lexicon
