import pytest
from evaluation.commands import PENGUINS, run


@pytest.fixture(scope="session")
def species_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("species") / "species.glassnet"
    run("fit", PENGUINS, "--target", "species", "--preset", "fast", "--out", path)
    return path
