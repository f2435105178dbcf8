"""Links, and changes of setting."""

import pytest

from glassnet.playground.problems import BUILT_IN
from glassnet.playground.tab import Tab


@pytest.mark.parametrize(
    ("name", "text", "remedy"),
    [
        ("layers", "4-17", "at most 6 widths, each from 1 to 16"),
        ("layers", "1-1-1-1-1-1-1", "at most 6 widths"),
        ("layers", "8,8", "as in layers=6-4."),
        ("batch", "0", "from 1 to 5000"),
        ("rate", "nan", "a number"),
        ("seed", "many", "a whole number"),
        ("activation", "rleu", "Did you mean activation=relu?"),
        ("optimizer", "ADAM", "Did you mean optimizer=adam?"),
        ("activation", "step", "one of identity, relu"),
        ("edges", "gradient", "Did you mean edges=gradients?"),
        ("layer", "3", "Did you mean layers=3?"),
        ("data", "moon", "Did you mean data=moons?"),
        ("utm_source", "x", "no such setting"),
    ],
)
def test_a_mistake_is_named_and_costs_nothing_else(ask, name, text, remedy):
    tab = Tab(BUILT_IN)
    opened = ask(tab, "configure", query={name: text, "noise": "0.3"})
    [mistake] = opened["mistakes"]
    assert mistake.startswith(f"“{name}={text}” was left out.")
    assert remedy in mistake
    assert opened["query"] == BUILT_IN[0].preset.as_query() | {"noise": "0.3"}

    chosen = ask(tab, "change", query={"seed": "5", "batch": "20"})["query"]
    ask(tab, "epoch")
    changed = ask(tab, "change", query={name: text})
    assert (changed["mistakes"], changed["query"], changed["frame"]["epoch"]) == ([mistake], chosen, 1)


def test_choices_go_from_toy_to_toy_and_a_lesson_keeps_its_preset(ask):
    tab, presets = Tab(BUILT_IN), {problem.preset.data: problem.preset.as_query() for problem in BUILT_IN}
    assert ask(tab, "change", query={"data": "spiral"})["query"] == presets["spiral"]
    ask(tab, "configure", query={"data": "xor", "activation": "relu", "edges": "gradients"})
    ask(
        tab, "change", query={"layers": "8-8-8"}
    )  # The spiral's own, which must not make it count as unchosen.
    chosen = {"activation": "relu", "layers": "8-8-8"}
    for data, kept in ("spiral", chosen), ("moons", chosen), ("product", {}), ("circles", chosen):
        expected = presets[data] | kept | {"edges": "gradients"}
        assert ask(tab, "change", query={"data": data})["query"] == expected
