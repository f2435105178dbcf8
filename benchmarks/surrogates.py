"""`MLPRegressor(solver="lm")` and `TableRegressor()` beside a Gaussian process, on standard test functions."""

import argparse
import time
import warnings
from collections import defaultdict
from statistics import geometric_mean

import numpy as np
from numpy import cos, exp, log, pi, sin, sqrt
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from glassnet import MLPRegressor, TableRegressor

TEST_ROWS = 2000


def borehole(rw, r, Tu, Hu, Tl, Hl, L, Kw):
    return 2 * pi * Tu * (Hu - Hl) / (log(r / rw) * (1 + Tu / Tl) + 2 * L * Tu / (rw**2 * Kw))


def wing_weight(Sw, Wfw, A, sweep, q, taper, tc, Nz, Wdg, Wp):
    c = cos(np.radians(sweep))
    shape = (A / c**2) ** 0.6 * taper**0.04 * (100 * tc / c) ** -0.3
    return 0.036 * Sw**0.758 * Wfw**0.0035 * q**0.006 * shape * (Nz * Wdg) ** 0.49 + Sw * Wp


def piston(M, S, V0, k, P0, Ta, T0):
    A, gas = P0 * S + 19.62 * M - k * V0 / S, P0 * V0 * Ta / T0
    V = S / (2 * k) * (sqrt(A**2 + 4 * k * gas) - A)
    return 2 * pi * sqrt(M / (k + S**2 * gas / V**2))


def otl_circuit(Rb1, Rb2, Rf, Rc1, Rc2, beta):
    Vb1, gain = 12 * Rb2 / (Rb1 + Rb2), beta * (Rc2 + 9)
    return ((Vb1 + 0.74) * gain + 11.35 * Rf + 0.74 * Rf * gain / Rc1) / (gain + Rf)


def friedman(a, b, c, d, e, *unused):
    return 10 * sin(pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


def ishigami(a, b, c):
    return sin(a) + 7 * sin(b) ** 2 + 0.1 * c**4 * sin(a)


def branin(a, b):
    return (b - 5.1 * a**2 / (4 * pi**2) + 5 * a / pi - 6) ** 2 + 10 * (1 - 1 / (8 * pi)) * cos(a) + 10


def robot_arm(*joints):
    angles, lengths = np.cumsum(joints[:4], axis=0), np.array(joints[4:])
    return np.abs(np.sum(lengths * exp(1j * angles), axis=0))


def cantilever(E, X, Y, w, t):
    return 4e6 / (E * w * t) * sqrt((Y / t**2) ** 2 + (X / w**2) ** 2)


def gaussian_peak(*x):
    return exp(-4 * np.sum((np.array(x) - 0.4) ** 2, axis=0))


# Each input's lowest and highest value.
ENGINEERING = {
    borehole: (
        [0.05, 100, 63070, 990, 63.1, 700, 1120, 9855],
        [0.15, 5e4, 115600, 1110, 116, 820, 1680, 12045],
    ),
    wing_weight: (
        [150, 220, 6, -10, 16, 0.5, 0.08, 2.5, 1700, 0.025],
        [200, 300, 10, 10, 45, 1, 0.18, 6, 2500, 0.08],
    ),
    piston: ([30, 0.005, 0.002, 1000, 9e4, 290, 340], [60, 0.02, 0.01, 5000, 11e4, 296, 360]),
    otl_circuit: ([50, 25, 0.5, 1.2, 0.25, 50], [150, 70, 3, 2.5, 1.2, 300]),
}
OTHERS = {
    friedman: ([0] * 10, [1] * 10),
    ishigami: ([-pi] * 3, [pi] * 3),
    branin: ([-5, 0], [10, 15]),
    robot_arm: ([0] * 8, [2 * pi] * 4 + [1] * 4),
    cantilever: ([2.5e7, 300, 700, 2, 2], [3.3e7, 700, 1300, 4, 4]),
    gaussian_peak: ([0] * 4, [1] * 4),
}
SETS = {"engineering": ENGINEERING, "others": OTHERS}


def draw(function, rows, seed, noise=0.0):
    """Training rows, whose noise is a share of the function's deviation, and exact test rows."""
    (low, high), random = (ENGINEERING | OTHERS)[function], np.random.default_rng(seed)
    X = random.uniform(low, high, (TEST_ROWS + rows, len(low)))
    y = function(*X.T)
    return (
        X[TEST_ROWS:],
        y[TEST_ROWS:] + random.normal(0, noise * y.std(), rows),
        X[:TEST_ROWS],
        y[:TEST_ROWS],
    )


def gaussian_process(inputs, seed):
    kernel = ConstantKernel() * RBF(np.full(inputs, 3.0)) + WhiteKernel(1e-2, (1e-10, 1))
    return make_pipeline(StandardScaler(), GaussianProcessRegressor(kernel, normalize_y=True))


MODELS = {
    "gp": gaussian_process,
    "lm": lambda inputs, seed: MLPRegressor(solver="lm", random_state=seed),
    "table": lambda inputs, seed: TableRegressor(random_state=seed),
}


def measure(model, function, rows, seed, noise):
    """The test RMSE over the function's deviation, and the seconds that the fit took."""
    X, y, X_test, y_test = draw(function, rows, seed, noise)
    estimator, started = MODELS[model](X.shape[1], seed), time.perf_counter()
    estimator.fit(X, y)
    seconds = time.perf_counter() - started
    return sqrt(np.mean((estimator.predict(X_test) - y_test) ** 2)) / y_test.std(), seconds


def print_row(name, results):
    cells = [name.replace("_", " ")]
    for model, runs in results.items():
        error, seconds = map(geometric_mean, zip(*runs, strict=True))
        cells.append(f"{error:.1e} in {seconds:.1f} s")
        if model != "gp" and "gp" in results:
            cells[-1] += f" ({error / geometric_mean(run[0] for run in results['gp']):.2f} of gp)"
    print("|", " | ".join(cells), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[200, 1000, 2000])
    parser.add_argument("--functions", choices=SETS, nargs="+", default=["engineering"])
    parser.add_argument("--models", choices=MODELS, nargs="+", default=list(MODELS))
    parser.add_argument("--seeds", type=int, default=1, help="how many samples of each function")
    parser.add_argument("--noise", type=float, default=0.0, help="as a share of the function's deviation")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for model in options.models:  # So that compiling is not timed.
        measure(model, branin, 50, 0, 0.0)
    for rows in options.rows:
        print(f"\n| {rows} rows | {' | '.join(options.models)} |\n{'|---' * (len(options.models) + 1)}|")
        everything = defaultdict(list)
        for function in (function for name in options.functions for function in SETS[name]):
            results = {
                model: [measure(model, function, rows, seed, options.noise) for seed in range(options.seeds)]
                for model in options.models
            }
            print_row(function.__name__, results)
            for model, runs in results.items():
                everything[model] += runs
        print_row("geometric mean", everything)


if __name__ == "__main__":
    main()
