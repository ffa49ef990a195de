"""The assessor's trained numbers, and the arithmetic on them."""

from functools import cached_property
from math import dist, hypot, sqrt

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


class Layer(Struct, frozen=True, dict=True):
    rows: tuple[tuple[float, ...], ...]
    biases: tuple[float, ...]

    def __call__(self, inputs: list[float]) -> list[float]:
        # A dot product from a distance, |a|² + |b|² - |a - b|² = 2 a·b, since `dist` loops in C.
        point = tuple(map(float, inputs))
        half = hypot(*point) ** 2 / 2
        return [base + half - dist(row, point) ** 2 / 2 for row, base in zip(self.rows, self._bases, strict=True)]

    @cached_property
    def _bases(self) -> list[float]:
        return [bias + hypot(*row) ** 2 / 2 for row, bias in zip(self.rows, self.biases, strict=True)]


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
