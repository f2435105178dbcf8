from pathlib import Path

import numpy as np
import pytest
from commands import run, saved

import glassnet
from glassnet.errors import GlassnetError


def test_a_table_model(species_model):
    text, data = run("inspect", species_model).out, run("inspect", species_model, "--json").data
    for fact in (
        "classification of 'species'",
        "'Biscoe', 'Dream'",
        "32.1 to 59.6",
        "checkpoints kept",
        "fast",
    ):
        assert fact in text
    model = glassnet.load(species_model)
    assert data["classes"] == model.classes_.tolist()
    assert len(data["networks"]) == model.n_members_
    assert data["training"]["scores"] == model.held_out_scores_


def test_neurons(tmp_path):
    network = glassnet.Network([2, 3, 1], "tanh", seed=0)
    path = saved(tmp_path, network)
    assert network.neurons() in run("inspect", path, "--neurons").out
    assert "neuron 0" not in run("inspect", path).out
    data = run("inspect", path, "--neurons", "--json").data
    assert data["parameters"] == 13
    np.testing.assert_array_equal(data["neurons"][0]["weights"], network.weights[0].T)


def test_members(species_model, penguins_path, tmp_path):
    run("fit", penguins_path, "--target", "sex", "--preset", "fast", "--no-distill", "--out", tmp_path / "m")
    first, second = (
        run("inspect", tmp_path / "m", "--neurons", "--member", n, "--json").data for n in (0, 1)
    )
    assert first["neurons"] != second["neurons"]
    with pytest.raises(GlassnetError, match="no member 99"):
        run("inspect", species_model, "--neurons", "--member", 99)


def test_a_polynomial_shows_its_equation(tmp_path):
    x = np.arange(9.0)[:, None]
    model = glassnet.PolynomialRegressor(2).fit(x, 1 + x[:, 0] ** 2)
    assert model.equation() in run("inspect", saved(tmp_path, model)).out


def test_columns_that_are_read_for_their_wording_say_so():
    found = glassnet.inspect(Path(__file__).parents[1] / "storage/models/v2-wording.glassnet")
    worded = [line.split()[0] for line in str(found).splitlines() if "read for its wording" in line]
    assert worded == ["review", "title"]
    assert found.as_dict()["columns"][0]["wording"] == {"scores": 1, "buckets": 256}


def test_a_long_list_of_levels_ends_between_two_of_them():
    levels = [f"{years} years of schooling" for years in range(10, 18)]
    table = {"school": levels * 20, "y": np.arange(160.0) % 8 + np.arange(160) / 100}
    [line] = [
        line
        for line in str(glassnet.inspect(glassnet.fit(table, target="y", preset="fast"))).splitlines()
        if line.startswith("  school")
    ]
    assert line.endswith("   '10 years of schooling', '11 years of schooling' and 6 more")
