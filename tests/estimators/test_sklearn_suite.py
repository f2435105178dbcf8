"""scikit-learn's own MLP tests, run where they are installed, against our classes."""

import subprocess
import sys
from pathlib import Path

import sklearn.neural_network

SWAP = """
import sys, pytest, sklearn.neural_network as theirs, glassnet
theirs.MLPClassifier, theirs.MLPRegressor = glassnet.MLPClassifier, glassnet.MLPRegressor
class Fixtures:
    @pytest.fixture
    def global_random_seed(self):
        return 42
sys.exit(pytest.main(sys.argv[1:], [Fixtures()]))
"""
READ_PRIVATE_STATE = [
    "test_gradient",
    "test_learning_rate_warmstart",
    "test_adaptive_learning_rate",
    "test_n_iter_no_change",
    "test_n_iter_no_change_inf",
]
# The first wants a failure that our scaling prevents. The second wants a model that holds NaN.
WANT_A_FAULT = ["test_nonfinite_params", "test_mlp_diverging_loss"]


def test_their_tests_pass(tmp_path):
    tests = Path(sklearn.neural_network.__file__).parent / "tests" / "test_mlp.py"
    chosen = " and ".join(f"not {name}" for name in READ_PRIVATE_STATE + WANT_A_FAULT)
    command = [
        sys.executable,
        "-c",
        SWAP,
        str(tests),
        "-q",
        "--tb=short",
        "-W",
        "ignore",
        "-p",
        "no:cacheprovider",
        "-k",
        chosen,
    ]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout[-5000:]
