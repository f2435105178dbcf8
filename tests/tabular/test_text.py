import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tabular.fitting import classifier, regressor, rmse

import glassnet
from glassnet.errors import LeakageWarning
from glassnet.tabular import examples, wording

SCRIPTS = {
    "latin": ("abcdefghilmnoprstué", " "),
    "greek": ("αβγδεζηθικλμνξοπρστ", " "),
    "chinese": ("".join(map(chr, range(0x4E00, 0x4F00))), ""),
}


def reviews(rows, script="latin", seed=0):
    """Each holds one word that settles its mood, among five that say nothing."""
    (letters, space), random = SCRIPTS[script], np.random.default_rng(0)
    words = np.array(["".join(random.choice(list(letters), 5 if space else 2)) for _ in range(400)])
    random = np.random.default_rng(seed)
    telling, others = random.integers(20, size=rows), random.integers(20, 400, (rows, 5))
    chosen = random.permuted(np.column_stack([telling, others]), axis=1)
    return pl.DataFrame({"review": list(map(space.join, words[chosen]))}), telling % 2


@pytest.fixture(scope="module")
def model():
    return classifier(*reviews(600))


@pytest.mark.parametrize("script", SCRIPTS)
def test_new_sentences_are_understood_in_any_script(script):
    model, (X, y) = classifier(*reviews(600, script)), reviews(300, script, seed=1)
    assert model.score(X, y) > 0.93
    assert model.held_out_scores_["accuracy"] == pytest.approx(model.score(X, y), abs=0.05)


def test_case_accents_and_spacing_change_nothing(model):
    texts = reviews(20, seed=1)[0]["review"].to_list()
    expected = model.predict_proba({"review": texts})
    for retype in (
        str.upper,
        lambda text: text.replace("é", "e"),
        lambda text: unicodedata.normalize("NFD", text),
        lambda text: f"\ufeff {text.replace(' ', ',  ')}.\r\n",
    ):
        np.testing.assert_array_equal(model.predict_proba({"review": list(map(retype, texts))}), expected)


def test_every_interface_and_a_saved_file_agree(model, tmp_path):
    texts = [*reviews(5, seed=1)[0]["review"], None, "", "N/A", "...", "\ud800 12"]
    expected = np.vstack([model.predict_proba({"review": text}) for text in texts])
    np.testing.assert_allclose(
        model.predict_proba(pd.DataFrame({"review": texts}, dtype=object)), expected, 1e-5
    )
    np.testing.assert_allclose(expected[5:9], expected[[5] * 4])
    glassnet.save(model, tmp_path / "m.glassnet")
    pl.DataFrame({"review": texts[:-1], "n": 1}).write_csv(tmp_path / "new.csv")
    answers = glassnet.predict(tmp_path / "m.glassnet", tmp_path / "new.csv")
    assert answers.to_series().to_list() == model.predict({"review": texts[:-1]}).tolist()
    assert not any(word.encode() in (tmp_path / "m.glassnet").read_bytes() for word in texts[0].split())


@given(st.lists(st.text(), min_size=1, max_size=5))
def test_a_text_scores_alike_alone_and_among_others(model, texts):
    scores = model._model.columns[0].wording.scores
    np.testing.assert_array_equal(scores(texts), np.vstack([scores([text]) for text in texts]))


def test_a_blank_text_is_predicted_as_one_that_says_nothing():
    model = glassnet.TableClassifier("fast", distill=False, random_state=0).fit(*reviews(600))
    [at_zero] = model._model.outputs(np.zeros((1, 2)))
    assert model.predict_proba({"review": None})[0, 1] == pytest.approx(at_zero[0], abs=1e-4)


def test_a_step_on_text_can_be_traced(model):
    X, y = reviews(1, seed=1)
    assert np.isfinite(glassnet.trace(model, X, y).loss)


def test_unseen_and_misspelt_titles_are_placed_by_their_words():
    random = np.random.default_rng(0)
    ranks, trades = (
        np.array(["Junior", "Senior", "Chief"]),
        [f"{a}{b}ist" for a in "bcdfghklmn" for b in "aeiou"],
    )
    rank, trade = random.integers(3, size=900), random.integers(50, size=900)
    titles = [f"{ranks[r]} {trades[t]}" for r, t in zip(rank, trade, strict=True)]
    model = regressor({"title": titles}, 40 + 20 * rank + random.normal(size=900))
    assert model._model.columns[0].kind == "category"
    asked = {"title": ["Junior plumber", "Senior vet", "CHIEF  zoologist", "Seniour baist"]}
    np.testing.assert_allclose(model.predict(asked), [40, 60, 80, 60], atol=8)


def test_text_that_says_nothing_is_left_out_unless_asked_for():
    X, x = reviews(400)[0], np.random.default_rng(5).normal(size=400)
    assert list(regressor(X.with_columns(x=x), x).left_out_) == ["review"]
    noise = np.random.default_rng(6).normal(size=400)
    forced = glassnet.TableRegressor("fast", types={"review": "text"}, random_state=0)
    assert not forced.fit(X.with_columns(x=x), noise).left_out_
    assert forced.held_out_scores_["r2"] < 0.05


def test_codes_are_not_read_for_the_order_of_a_sorted_file():
    y = np.arange(400) // 200
    model = classifier({"ref": [f"ORD-{n:05}" for n in range(400)], "x": np.arange(400) % 7}, y)
    assert model.left_out_ == {"ref": "an identifier"}


def test_text_that_states_the_target_is_called_a_leak():
    X, y = reviews(400)
    X = X.with_columns(
        pl.col("review") + pl.Series(np.where(y, " refund approved" * 3, " case closed" * 3)),
        x=np.arange(400) % 5,
    )
    with pytest.warns(LeakageWarning, match="'review' alone"):
        classifier(X, y)


@pytest.mark.parametrize("limit", [(examples, "_SAMPLE_VALUES", 1), (wording, "_MOST_LETTERS", 20_000)])
def test_rows_past_the_sample_do_not_flatter_the_score(limit, monkeypatch):
    monkeypatch.setattr(*limit)
    monkeypatch.setattr(examples, "_FEWEST_SAMPLE_ROWS", 900)
    X, y = reviews(1500)
    noisy = y + np.random.default_rng(1).normal(size=1500)
    assert 0.02 < regressor(X, noisy).held_out_scores_["r2"] < 0.24  # The truth explains 0.2.


def test_a_streamed_file_learns_its_text(tmp_path, monkeypatch, caplog):
    caplog.set_level("INFO", "glassnet")
    monkeypatch.setattr("glassnet.tables.reading.pieces._HEAD_BYTES", 10_000)
    (X, y), (new, truth) = reviews(8000), reviews(300, seed=1)
    X.with_columns(y=y + np.random.default_rng(1).normal(size=8000)).write_csv(tmp_path / "t.csv")
    model = glassnet.fit(tmp_path / "t.csv", target="y", preset="fast", memory="1MB")
    assert "a sample of" in caplog.text
    assert model.held_out_scores_["r2"] < 0.23
    assert rmse(model.predict(new), truth) < 0.42


def test_a_backtest_learns_the_wording_from_earlier_rows_alone():
    (X, y), (later, z) = reviews(800), reviews(400, "greek")
    model = classifier(
        pl.concat([X, later]).with_columns(year=np.append(2000 + np.arange(800) // 100, [2008] * 400)),
        [*y, *z],
    )
    assert model.scores_on_new_["year"]["accuracy"] < 0.6 < 0.85 < model.held_out_scores_["accuracy"]


def test_a_plain_network_leaves_text_out():
    X, y = reviews(100)
    model = glassnet.TableClassifier(network=glassnet.MLPClassifier(max_iter=5)).fit(X.with_columns(x=y), y)
    assert list(model.left_out_) == ["review"]
