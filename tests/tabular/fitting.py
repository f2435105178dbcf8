import datetime

import numpy as np
import polars as pl

from glassnet import TableClassifier, TableRegressor


def regressor(X, y, **arguments):
    return TableRegressor("fast", random_state=0).fit(X, y, **arguments)


def classifier(X, y, **arguments):
    return TableClassifier("fast", random_state=0).fit(X, y, **arguments)


def days(numbers):
    """From a Monday."""
    return pl.DataFrame({"day": [datetime.date(2018, 1, 1) + datetime.timedelta(int(n)) for n in numbers]})


def rmse(predicted, actual):
    return np.sqrt(np.mean((predicted - actual) ** 2))


def coverage(model, X, y):
    low, high = model.predict_interval(X, 0.9).T
    return np.mean((low <= y) & (y <= high))


def patients(count, visits, seed=0):
    """Each has a level of their own, which their age and number give away but do not explain."""
    random = np.random.default_rng(seed)
    number, dose = np.repeat(np.arange(count), visits), random.normal(size=count * visits)
    frame = pl.DataFrame({"patient": number, "age": random.integers(30, 80, count)[number], "dose": dose})
    return frame, 50 + 10 * random.normal(size=count)[number] + dose + random.normal(0, 0.5, len(dose))
