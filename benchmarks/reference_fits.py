"""Polynomials and Levenberg-Marquardt against known answers. The folder holds NIST's .dat files."""

import argparse
import re
import time
import warnings
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from sklearn.model_selection import KFold, cross_val_predict

from glassnet import MLPRegressor, PolynomialRegressor
from glassnet.lessons import product
from glassnet.lessons.page import SEED, half_squared_error

POLYNOMIALS = ["Norris", "Pontius", "Filip", *(f"Wampler{number}" for number in range(1, 6))]
CURVES = ["Thurber", "Hahn1", "Gauss1", "ENSO"]


def read(path):
    header, _, body = path.read_text().rpartition("Data:")
    data = np.loadtxt(body.splitlines()[1:])
    return data[:, 1:], data[:, 0], header


def right_digits(values, certified):
    """Of the worst value. Where the certified one is 0, they are decimal places."""
    return -np.log10(np.max(np.abs(values - certified) / np.where(certified, np.abs(certified), 1)))


def marquardt(layers, seed):
    return MLPRegressor(hidden_layer_sizes=layers, activation="tanh", solver="lm", random_state=seed)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    warnings.simplefilter("ignore")
    for name in POLYNOMIALS:
        x, y, header = read(folder / f"{name}.dat")
        certified, errors = np.array(re.findall(r"^\s+B\d+\s+(\S+)\s+(\S+)", header, re.MULTILINE), float).T
        model = PolynomialRegressor(len(certified) - 1).fit(x, y)
        of_values = right_digits(np.append(model.intercept_, model.coef_), certified)
        of_errors = right_digits(np.append(model.intercept_stderr_, model.coef_stderr_), errors)
        print(f"{name}: {of_values:.1f} digits of the coefficients, {of_errors:.1f} of their standard errors")

    ratios = np.empty((len(CURVES), 10))
    for row, name in zip(ratios, CURVES, strict=True):
        x, y, header = read(folder / f"{name}.dat")
        certified = float(re.search(r"Residual Sum of Squares:\s+(\S+)", header)[1])
        for seed in range(len(row)):
            predicted = cross_val_predict(
                marquardt(30, seed), x, y, cv=KFold(5, shuffle=True, random_state=seed)
            )
            row[seed] = np.sum((predicted - y) ** 2) / certified
        print(f"{name}: the held-out residual sum is {geometric_mean(row):.2f} of the certified one")
    by_seed = [geometric_mean(column) for column in ratios.T]
    print(f"Geometric mean {geometric_mean(by_seed):.2f}; by seed, {min(by_seed):.2f} to {max(by_seed):.2f}")

    (X, y, X_test, y_test), runs = product.rows(SEED), []
    for seed in range(10):
        started = time.perf_counter()
        model = marquardt((8, 8), seed).fit(X, y)
        runs.append((time.perf_counter() - started, half_squared_error(model.predict(X_test), y_test)))
    (seconds, loss), (_, worst) = np.median(runs, axis=0), np.max(runs, axis=0)
    print(
        f"The product lesson: median test loss {loss:.1e} in {seconds:.2f} s; the worst seed's is {worst:.1e}"
    )


if __name__ == "__main__":
    main()
