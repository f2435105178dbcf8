"""A lesson's conclusions are those of the run that it made."""

import re

import pytest

from glassnet.lessons import maclaurin, product, two_layer
from glassnet.lessons.page import Page

GOOD_CONCLUSION = "fills in between the rows"


def taught(lesson, wants_plots=False, **options):
    lesson.run(page := Page(wants_plots), **options)
    return page, " ".join(" ".join(page.blocks).split())


@pytest.mark.parametrize(
    ("options", "faults"),
    [
        ({"reach": 10}, ["Saturated units"]),
        ({"reach": 30, "activation": "logistic"}, ["Saturated units"]),
        ({"reach": 10, "activation": "relu"}, ["Dead units"]),  # Its other split diverges.
        ({"activation": "logistic", "layers": (2, 4, 4, 4, 4, 4, 1)}, ["Vanishing gradients"]),
        ({"activation": "identity"}, ["Little progress"]),
        ({"epochs": 3}, []),
    ],
)
def test_a_failed_product_is_diagnosed_and_draws_no_conclusion(options, faults):
    page, text = taught(product, **{"epochs": 200} | options)
    assert (page.results["learned"], page.results["faults"]) == (False, faults)
    assert "does not fit" in text
    assert GOOD_CONCLUSION not in text


@pytest.mark.parametrize("reach", [5, 10, 30])
def test_the_remedy_for_a_wide_range_works(reach):
    _, advice = taught(product, reach=reach, epochs=200)
    activation, rate = re.search(r"--activation (\w+) --learning-rate (\S+)\. ", advice).groups()
    page, text = taught(product, reach=reach, activation=activation, learning_rate=float(rate))
    assert (page.results["learned"], page.results["faults"]) == (True, [])
    assert GOOD_CONCLUSION in text


def test_the_error_maps_share_a_scale_that_holds_both():
    page, _ = taught(product, wants_plots=True, epochs=100)
    maps = [page.plots[f"error-{name}"].images[0] for name in ("shuffled", "ordered")]
    largest = max(abs(image.get_array()).max() for image in maps)
    assert [image.get_clim() for image in maps] == [pytest.approx((-largest, largest))] * 2


@pytest.mark.parametrize(
    ("lesson", "options", "said"),
    [
        (maclaurin, {}, "SGD has not converged. Between -1 and 1, powers such as x⁶ and x⁸"),
        (maclaurin, {"degree": 5}, "powers such as x³ and x⁵"),
        (maclaurin, {"degree": 1}, "needs more terms"),
        (maclaurin, {"epochs": 1}, "does not fit its training rows"),
        (two_layer, {}, "fits its training rows well"),
        (two_layer, {"width": 1}, "does not fit its training rows"),
        (two_layer, {"l2": 1, "mended": True}, "A heavy penalty"),
        (two_layer, {"held_out": 2}, "3 of the 3 points that it saw"),
    ],
)
def test_the_other_lessons_read_their_runs(lesson, options, said):
    assert said in taught(lesson, **options)[1]


def test_the_commands_take_the_options(glassnet):
    assert "A relu network" in glassnet("lesson product --epochs 2 --activation relu").out
    found = glassnet("lesson two-layer --epochs 2 --width 4 --l2 0.01 --held-out 1 --json").json
    assert found == taught(two_layer, epochs=2, width=4, l2=0.01, held_out=1)[0].results


@pytest.mark.parametrize("words", ["product --activation rleu", "two-layer --held-out 3"])
def test_a_bad_option_is_named(glassnet, words):
    outcome = glassnet(f"lesson {words}")
    assert outcome.code == 1
    assert f"{words.split()[1]} must be" in outcome.err
