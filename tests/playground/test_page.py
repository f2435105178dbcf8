"""The page, in a real Chromium."""

import re
from urllib.parse import urlsplit

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from playwright.sync_api import expect

import glassnet
from glassnet.playground.own_table import OwnTable
from glassnet.playground.server import serving
from glassnet.playground.tab import Tab


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def picture(page, canvas):
    return page.locator(canvas).evaluate("canvas => canvas.toDataURL()")


def test_it_trains_to_a_low_loss_and_hands_over_the_model_and_the_code(visit, repeat, tmp_path):
    page = visit("data=circles&speed=30&until=300")
    untrained = [picture(page, canvas) for canvas in ("#fit", "#diagram", "#losses")]
    press(page, "Run")
    expect(page.locator("#epochs")).to_have_text("300")
    press(page, "One step")
    expect(page.locator("#steps")).to_have_text("8,401")
    assert float(page.inner_text("#training-loss")) < 0.05
    assert not {picture(page, canvas) for canvas in ("#fit", "#diagram", "#losses")} & set(untrained)

    with page.expect_download() as download:
        press(page, "Download model")
    download.value.save_as(tmp_path / "model")
    press(page, "Copy Python")
    expect(page.locator("#copied")).to_have_text("Copied.")
    copy = repeat(page.evaluate("navigator.clipboard.readText()"))
    assert_array_equal(glassnet.load(tmp_path / "model").parameters, copy["net"].parameters)


def test_a_walk_shows_the_numbers_of_trace(visit, repeat):
    page = visit("data=product&layers=3")
    press(page, "One epoch")
    expect(page.locator("#epochs")).to_have_text("1")
    copy = repeat(page.inner_text("#script"))
    trace = glassnet.trace(copy["net"], copy["X"][7], copy["y"][7], copy["optimizer"])
    hidden, output = trace.layers
    page.get_by_label("Training row").fill("7")
    page.keyboard.press("Enter")
    new_weight = hidden.weights[0, 0] + hidden.weight_update[0, 0]
    for stage, numbers in {
        "Inputs": copy["X"][7],
        "Forward 1": [*hidden.z, *hidden.activation],
        "Forward out": output.z,
        "Loss": [trace.loss],
        "Backward out": output.delta,
        "Backward 1": hidden.delta,
        "Update 1": [*hidden.weight_gradient.flat, *hidden.bias_gradient, new_weight],
    }.items():
        expect(page.locator("#stages [aria-current=true]")).to_have_text(stage)
        assert {f"{number:.4g}" for number in numbers} <= set(page.locator("#equations b").all_inner_texts())
        press(page, "Next")


def test_edges_switch_to_gradients_and_a_click_picks_a_row(visit):
    page = visit("data=product")
    weights = picture(page, "#diagram")
    page.get_by_label("Gradients").check()
    expect(page.locator("#diagram-note")).to_contain_text("gradient of the training loss")
    assert picture(page, "#diagram") != weights
    page.locator("#fit").click()
    expect(page.locator("#equations div")).to_have_text([re.compile(r"x. = -?0(\.[12])?$")] * 2)


def test_the_address_restores_a_set_up(visit):
    page = visit()
    page.get_by_label("Moons").check()
    expect(page).to_have_url(re.compile("data=moons"))
    page.get_by_label("Activation").select_option("gelu")
    page.get_by_label("Gradients").check()
    page.get_by_label("Noise").fill("0.25")
    press(page, "Add a hidden layer")
    press(page, "Remove a neuron in layer 1")
    expect(page).to_have_url(re.compile("layers=5-4-4"))

    again = visit(urlsplit(page.url).query)
    expect(again.get_by_label("Activation")).to_have_value("gelu")
    expect(again.locator("#script")).to_contain_text("'moons', noise=0.25")
    assert again.inner_text("#script") == page.inner_text("#script")
    assert [picture(again, part) for part in ("#fit", "#diagram")] == [
        picture(page, part) for part in ("#fit", "#diagram")
    ]


def test_a_link_keeps_all_but_its_mistakes_and_the_notice_covers_nothing(visit):
    query = "data=moons&activation=rleu&layers=3&utm_source=x&edges=gradients"
    page = visit(query)
    expect(page.get_by_role("alert")).to_contain_text("Did you mean activation=relu?")
    expect(page.locator("#script")).to_contain_text("[2, 3, 1], 'tanh'")
    expect(page.get_by_label("Gradients")).to_be_checked()
    assert urlsplit(page.url).query == query
    press(page, "One step")
    expect(page.locator("#steps")).to_have_text("1")
    toolbar, notice, main = (page.locator(part).bounding_box() for part in (".toolbar", "#notice", "main"))
    assert toolbar["y"] + toolbar["height"] <= notice["y"] <= main["y"] - notice["height"]
    press(page, "Dismiss")
    expect(page.locator("#notice")).to_be_hidden()
    page.get_by_label("XOR").check()
    expect(page).to_have_url(re.compile(r"data=xor&.*layers=3&.*edges=gradients$"))


def test_a_blow_up_is_drawn_and_its_warning_outlasts_a_download(visit):
    page = visit("data=product&rate=1")
    empty = picture(page, "#losses")
    press(page, "Run")
    expect(page.locator("#flag")).to_have_text("Training diverged at step 6")
    expect(page.locator("#run")).to_have_text("Run")
    assert picture(page, "#losses") != empty
    with page.expect_download() as download:
        press(page, "Download model")
    press(page, "Copy Python")
    expect(page.locator("#copied")).to_have_text("Copied.")
    assert download.value.suggested_filename == "product-2-8-8-1-tanh-step-0.glassnet"
    expect(page.locator("#findings")).to_contain_text("overshoots the minimum")
    expect(page.locator("#rewound")).to_contain_text("go back to step 0")


@pytest.mark.parametrize(
    ("data", "printed"),
    [("two-layer", "0.013102 in the last step"), ("maclaurin", "1.8965e-5 over the last epoch")],
)
def test_a_lesson_shows_the_figure_that_its_command_prints(visit, data, printed):
    page = visit(f"data={data}&speed=100")
    press(page, "Run")
    expect(page.locator("#loss-note")).to_contain_text(f"{printed}, which is what “glassnet lesson” prints")
    assert ("copies of 5, each drawn once" in page.inner_text("#fit-legend")) == (data == "two-layer")


def test_the_keys_work_in_any_field_and_as_capitals(visit):
    page = visit()
    page.get_by_label("Activation").focus()
    for key, steps in ("s", "1"), ("Shift+S", "2"), ("r", "0"), ("E", "28"):
        page.keyboard.press(key)
        expect(page.locator("#steps")).to_have_text(steps)
    expect(page.get_by_label("Activation")).to_have_value("tanh")
    page.get_by_label("Seed").select_text()
    page.keyboard.type("7s")
    expect(page.locator("#steps")).to_have_text("1")
    expect(page.locator("#script")).to_contain_text("seed=7")


@pytest.mark.parametrize("size", [(1366, 650), (390, 760)])  # What a laptop's and a phone's browser leave.
def test_a_walk_keeps_the_equations_and_the_active_layer_on_screen(visit, size):
    page = visit("activation=logistic&layers=6-4-4-4-4-4")
    page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
    expect(page.locator("#flag")).to_have_text("Vanishing gradients")
    expect(page.locator("#gauges span")).to_have_text([re.compile(r"\de-6"), *[re.compile(r"\d")] * 6])
    press(page, "Start")
    for stage, layer in ("Forward out", 6), ("Backward 1", 0), ("Update 6", 5):
        page.get_by_role("button", name=stage, exact=True).dispatch_event("click")  # A click would scroll.
        expect(page.locator("#stages [aria-current=true]")).to_have_text(stage)
        for part in ".scroller", "#next", "#equations div >> nth=0":
            expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
        column = page.locator("#gauges div").nth(layer).evaluate("gauge => parseFloat(gauge.style.left)")
        left, width = page.locator(".scroller").evaluate("view => [view.scrollLeft, view.clientWidth]")
        assert left + 30 < column < left + width - 60


def test_tabs_are_apart_and_a_closed_one_stops_training(visit, monkeypatch):
    asked, answer = [], Tab.answer
    monkeypatch.setattr(Tab, "answer", lambda tab, request: asked.append(tab) or answer(tab, request))
    idle, busy = visit("until=1000000"), visit("until=1000000")  # Only the tab in front gets every frame.
    press(busy, "Run")
    expect(busy.locator("#epochs")).to_have_text(re.compile(r"\d\d"))
    busy.close()
    for steps in range(1, 11):
        if steps == 5:  # By now the closed tab's last request has been answered.
            asked.clear()
        press(idle, "One step")
        expect(idle.locator("#steps")).to_have_text(str(steps))
    assert len(asked) == 6


def test_it_works_by_keyboard_on_a_narrow_screen(visit):
    page = visit("layers=16-16-16-16-16-16")
    page.set_viewport_size({"width": 340, "height": 700})
    for key in "Tab", "Tab", "Enter", "s":
        page.keyboard.press(key)
    expect(page.locator("#steps")).to_have_text("2")
    for state in "Pause", "Run":
        page.keyboard.press("p")
        expect(page.locator("#run")).to_have_text(state)
    for _ in range(60):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.id") == "next":
            break
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(page.locator("#equations div")).to_have_count(16)
    assert page.evaluate("document.documentElement.scrollWidth") <= 340


@pytest.mark.parametrize(("inputs", "classes"), [(1, 0), (1, 2), (2, 10), (20, 0), (20, 3)])
def test_a_table_of_any_shape_is_drawn_and_its_text_stays_text(visit, tmp_path, inputs, classes):
    X = np.random.default_rng(0).uniform(size=(200, inputs))
    y = [f"<i>{int(x * classes)}</i>" for x in X[:, 0]] if classes else X[:, 0] ** 2
    frame = pl.DataFrame(X, [f"<i>x{column}</i>" for column in range(inputs)])
    frame.with_columns(pl.Series("<i>y</i>", y)).write_parquet(tmp_path / "marked.parquet")
    with serving([OwnTable(str(tmp_path / "marked.parquet"), "<i>y</i>").as_problem()]) as address:
        page = visit("speed=30&until=60", address)
        first_loss = float(page.inner_text("#training-loss"))
        press(page, "Run")
        expect(page.locator("#epochs")).to_have_text("60")
        assert float(page.inner_text("#training-loss")) < 0.7 * first_loss
        press(page, "Start")
        expect(page.locator("#equations")).to_contain_text("<i>x0</i> = ")
        expect(page.locator("i")).to_have_count(0)
    expect(page.get_by_role("alert")).to_contain_text("The playground has stopped")
