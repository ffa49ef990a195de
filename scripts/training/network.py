"""Fit a network that turns a prompt's scores and its session into probabilities."""

import numpy as np
from msgspec import Struct
from scipy.special import softmax

from routerd.routing.assessor import HEADS, SPANS
from routerd.routing.weights import Layer, Network

STEPS, BATCH, RATE = 1000, 256, 0.01
DROPOUT = 0.3


class Recipe(Struct, frozen=True):
    hidden: int
    decay: float  # of the weights
    smoothing: float  # pulls each demand's weights onto a line through the four, since demands are ordered
    other: float  # what an example of the other source weighs
    emphasis: float = 1  # of the first three inputs, the text's own scores for demand, which then decay less
    prior: tuple[float, ...] = (1, 1, 1, 1)  # multiplies the odds of each demand afterwards


def chances(network: Network, x: np.ndarray) -> np.ndarray:
    hidden = np.maximum(x @ np.array(network.hidden.rows).T + network.hidden.biases, 0)
    return _softmax(np.hstack([x, hidden]) @ np.array(network.output.rows).T + network.output.biases)


def fit(inputs: np.ndarray, labels: list[dict], other: np.ndarray, recipe: Recipe) -> Network:
    """Examples marked `other` have biases of their own, so they teach without moving the base rates."""
    random = np.random.default_rng(0)
    importance = np.where(other, recipe.other, 1)
    mean, spread = np.average(inputs, 0, importance), inputs.std(0) + 0.05
    spread[:3] /= recipe.emphasis
    x = ((inputs - mean) / spread).astype(np.float32)
    y = np.array([[label.get(name) == v for name in HEADS for v in HEADS[name]] for label in labels], np.float32)
    known = np.array([[name in label for name in HEADS for _ in HEADS[name]] for label in labels])
    source = np.column_stack([np.ones(len(x)), other]).astype(np.float32)
    bends = np.zeros((2, y.shape[1]), np.float32)
    bends[:, SPANS[0]] = np.diff(np.eye(len(HEADS["demand"])), 2, axis=0)
    penalty = recipe.decay * np.eye(y.shape[1], dtype=np.float32) + recipe.smoothing * bends.T @ bends

    width = x.shape[1]
    shapes = [(width, recipe.hidden), (recipe.hidden,), (width + recipe.hidden, y.shape[1]), (2, y.shape[1])]
    parameters = [random.normal(0, 0.05, shape).astype(np.float32) for shape in shapes]
    first, first_bias, second, second_bias = parameters
    moments = [(np.zeros_like(each), np.zeros_like(each)) for each in parameters]
    for step, batch in enumerate(random.choice(len(x), (STEPS, BATCH), p=importance / importance.sum()), 1):
        hidden = x[batch] @ first + first_bias
        kept = (hidden > 0) * (random.random(hidden.shape, np.float32) > DROPOUT) / np.float32(1 - DROPOUT)
        seen = np.hstack([x[batch], hidden * kept])
        error = (_softmax(seen @ second + source[batch] @ second_bias) - y[batch]) * known[batch] / BATCH
        back = error @ second[width:].T * kept
        gradients = [
            x[batch].T @ back + recipe.decay * first,
            back.sum(0),
            seen.T @ error + second @ penalty,
            source[batch].T @ error,
        ]
        for parameter, gradient, (speed, size) in zip(parameters, gradients, moments, strict=True):  # Adam
            speed += 0.1 * (gradient - speed)
            size += 0.01 * (gradient**2 - size)
            parameter -= RATE * (1 - step / STEPS) * speed / (np.sqrt(size / (1 - 0.99**step)) + 1e-8)
    second_bias[0, SPANS[0]] += np.log(recipe.prior)
    return Network(_layer(first, first_bias, mean, spread), _layer(second, second_bias[0], mean, spread))


def _softmax(logits: np.ndarray) -> np.ndarray:
    return np.hstack([softmax(logits[:, span], axis=1) for span in SPANS])


def _layer(matrix: np.ndarray, biases: np.ndarray, mean: np.ndarray, spread: np.ndarray) -> Layer:
    """A layer that takes its first inputs unscaled."""
    matrix = matrix.astype(float)
    matrix[: len(mean)] /= spread[:, None]
    return Layer(tuple(map(tuple, matrix.T.tolist())), tuple((biases - mean @ matrix[: len(mean)]).tolist()))
