"""Time to 88% test accuracy on Fashion-MNIST, from Debian's package dataset-fashion-mnist.

glassnet's run finds how many epochs that takes. Each library is then timed for that many, on all cores: first in
float32, and then in bfloat16.
"""

import os

for variable in "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE":  # They would hold back the peers' BLAS.
    os.environ.pop(variable, None)

import argparse
import gzip
from pathlib import Path

import numpy as np
import peers
from training import seconds

from glassnet import MLPClassifier


def read(folder, part):
    images, labels = (
        gzip.decompress((folder / f"{part}-{name}-ubyte.gz").read_bytes())
        for name in ("images-idx3", "labels-idx1")
    )
    pixels = np.frombuffer(images, np.uint8, offset=16).reshape(-1, 784)
    return pixels / np.float32(255), np.frombuffer(labels, np.uint8, offset=8).astype(int)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path, nargs="?", default=Path("/usr/share/datasets/fashion-mnist"))
folder = parser.parse_args().folder
(X, y), test, case = read(folder, "train"), read(folder, "t10k"), peers.Case("images", (784, 128, 10), 128)
X, y = X[: len(X) // 128 * 128], y[: len(y) // 128 * 128]  # JAX's scan needs whole batches.
for precision, libraries in (
    ("float32", ["glassnet", "jax", "torch", "sklearn"]),
    ("bfloat16", ["glassnet_bfloat16", "jax_bfloat16", "torch_bfloat16"]),
):
    mlp = MLPClassifier(128, batch_size=128, random_state=0, precision=precision)
    mlp.set_params(callbacks=lambda mlp: mlp.score(*test) >= 0.88).fit(X, y)
    print(f"{precision}: {mlp.score(*test):.1%} after {mlp.n_iter_} epochs")
    for library in libraries:
        train = getattr(peers, library)(case, X, y)
        train(1)
        print(f"{library}: {seconds(train, mlp.n_iter_):.2f} s")
