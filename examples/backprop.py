"""Backpropagation in plain NumPy. The docs derive it, and the tests hold the engine to it."""

import numpy as np


def logistic(z):
    return 0.5 + 0.5 * np.tanh(z / 2)  # Equal to 1 / (1 + e^-z), and it cannot overflow.


def softmax(z):
    shares = np.exp(z - z.max(axis=1, keepdims=True))  # Each row is shifted by its own maximum.
    return shares / shares.sum(axis=1, keepdims=True)


# f(z), and its slope f'(z).
ACTIVATIONS = {
    "identity": (lambda z: z, np.ones_like),
    "relu": (lambda z: np.maximum(z, 0), lambda z: 1.0 * (z > 0)),
    "tanh": (np.tanh, lambda z: 1 - np.tanh(z) ** 2),
    "logistic": (logistic, lambda z: logistic(z) * (1 - logistic(z))),
}

# From the last layer's z and the target y: each output's loss L, and dL/dz. For classes, y is one-hot.
LOSSES = {
    "squared_error": lambda z, y: ((z - y) ** 2 / 2, z - y),
    "cross_entropy": lambda z, y: (-y * np.log(softmax(z)), softmax(z) - y),
    "binary_cross_entropy": lambda z, y: (np.logaddexp(0, z) - y * z, logistic(z) - y),
}


def forward(weights, biases, f, x):
    """Return what goes into each layer, and each layer's z."""
    inputs, zs = [], []
    for w, b in zip(weights, biases, strict=True):
        inputs.append(f(zs[-1]) if zs else x)
        zs.append(inputs[-1] @ w + b)
    return inputs, zs


def loss_and_gradients(weights, biases, activation, loss, x, y, l2=0.0):
    """Return the mean loss plus l2 * sum(W**2), and its gradients for the weights and for the biases."""
    f, slope = activation
    inputs, zs = forward(weights, biases, f, x)
    losses, delta = loss(zs[-1], y)
    weight_gradients, bias_gradients = [], []
    for layer in reversed(range(len(weights))):
        weight_gradients.insert(0, inputs[layer].T @ delta / len(x) + 2 * l2 * weights[layer])
        bias_gradients.insert(0, delta.mean(axis=0))
        if layer > 0:
            delta = (delta @ weights[layer].T) * slope(zs[layer - 1])
    return losses.sum() / len(x) + l2 * sum((w**2).sum() for w in weights), weight_gradients, bias_gradients


if __name__ == "__main__":
    x, y = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([[0.0], [1], [1], [0]])  # Exclusive or.
    random = np.random.default_rng(0)
    weights, biases = [random.normal(size=(2, 8)), random.normal(size=(8, 1))], [np.zeros(8), np.zeros(1)]
    for _ in range(2000):
        _, dw, db = loss_and_gradients(
            weights, biases, ACTIVATIONS["tanh"], LOSSES["binary_cross_entropy"], x, y
        )
        for parameter, gradient in zip(weights + biases, dw + db, strict=True):
            parameter -= 0.5 * gradient
    print(logistic(forward(weights, biases, np.tanh, x)[1][-1]).round(2).ravel())
