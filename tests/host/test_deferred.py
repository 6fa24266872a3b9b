import subprocess
import sys

PROGRAM = """
import sys
import recbole_poi.host
assert not {"sklearn", "tensorboard", "kmeans_pytorch"} & {m.split(".")[0] for m in sys.modules}

from recbole.evaluator.metrics import mean_absolute_error
from sklearn.exceptions import ConvergenceWarning
print(mean_absolute_error([1, 2], [2, 5]), ConvergenceWarning.__module__)
"""


def test_rarely_used_packages_load_at_their_first_call_and_are_then_the_real_ones():
    printed = subprocess.check_output([sys.executable, "-c", PROGRAM], text=True)
    assert printed.split() == ["2.0", "sklearn.exceptions"]
