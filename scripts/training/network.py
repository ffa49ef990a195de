"""Fit the network that turns a prompt's scores and its session into probabilities."""

import numpy as np
from scipy.special import softmax

from routerd.routing.assessor import HEADS
from routerd.routing.weights import Layer, Network

HIDDEN = 32
STEPS, BATCH, RATE = 1200, 256, 0.01
DECAY = 2e-3
DROPOUT = 0.3
ENDS = np.cumsum([len(values) for values in HEADS.values()])[:-1]


def one_hot(label: dict) -> list[bool]:
    return [label[name] == value for name, values in HEADS.items() for value in values]


def apply(network: Network, x: np.ndarray) -> np.ndarray:
    hidden = np.maximum(x @ np.array(network.hidden.rows).T + network.hidden.biases, 0)
    return np.hstack([x, hidden]) @ np.array(network.output.rows).T + network.output.biases


def fit(inputs: np.ndarray, labels: list[dict], importance: np.ndarray) -> Network:
    random = np.random.default_rng(0)
    mean, spread = inputs.mean(0), inputs.std(0) + 0.05
    x = ((inputs - mean) / spread).astype(np.float32)
    y = np.array([one_hot(label) for label in labels], np.float32)
    width = x.shape[1]
    shapes = [(width, HIDDEN), (HIDDEN,), (width + HIDDEN, y.shape[1]), (y.shape[1],)]
    parameters = [random.normal(0, 0.05, shape).astype(np.float32) for shape in shapes]
    first, first_bias, second, second_bias = parameters
    moments = [(np.zeros_like(p), np.zeros_like(p)) for p in parameters]
    for step, batch in enumerate(random.choice(len(x), (STEPS, BATCH), p=importance / importance.sum()), 1):
        hidden = x[batch] @ first + first_bias
        gate = (hidden > 0) * (random.random(hidden.shape, np.float32) > DROPOUT) / np.float32(1 - DROPOUT)
        seen = np.hstack([x[batch], hidden * gate])
        logits = np.split(seen @ second + second_bias, ENDS, axis=1)
        error = (np.hstack([softmax(head, axis=1) for head in logits]) - y[batch]) / BATCH
        back = error @ second[width:].T * gate
        gradients = [x[batch].T @ back + DECAY * first, back.sum(0), seen.T @ error + DECAY * second, error.sum(0)]
        for parameter, gradient, (speed, size) in zip(parameters, gradients, moments, strict=True):  # Adam
            speed += 0.1 * (gradient - speed)
            size += 0.01 * (gradient**2 - size)
            parameter -= RATE * (1 - step / STEPS) * speed / (np.sqrt(size / (1 - 0.99**step)) + 1e-8)
    return Network(_layer(first, first_bias, mean, spread), _layer(second, second_bias, mean, spread))


def _layer(matrix: np.ndarray, biases: np.ndarray, mean: np.ndarray, spread: np.ndarray) -> Layer:
    """A layer that takes its first inputs unscaled."""
    matrix = matrix.astype(float)
    matrix[: len(mean)] /= spread[:, None]
    return Layer(tuple(map(tuple, matrix.T.tolist())), tuple((biases - mean @ matrix[: len(mean)]).tolist()))
