"""The check of src/'s layers, which `make lint` runs, finds what it is there to find."""

import runpy
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[2] / ".ci" / "layers.py"
LAUNCH = '#include "platform/launch.hpp"\n'


@pytest.mark.parametrize(
    ("sources", "complaint"),
    [
        ({"linalg/new/a.cpp": '#include "linalg/qr/b.hpp"\n#include "shoal/plan.hpp"'}, None),
        ({"team/a.hpp": '#include "linalg/lu/b.hpp"'}, "not in a lower layer"),
        ({"sparse/a.hpp": '#include "random/b.hpp"'}, "not in a lower layer"),
        ({"other/a.hpp": ""}, "not a layer"),
        ({"team/a_kernels.cpp": LAUNCH + "SHOAL_DEVICE void f() {}"}, None),
        (
            {"team/a.hpp": '#include "team/b.hpp"\nSHOAL_DEVICE void f() {}', "team/b.hpp": LAUNCH},
            "has an algorithm",
        ),
        ({"team/a.hpp": "using T = SHOAL_SCALAR;"}, "names SHOAL_SCALAR"),
    ],
)
def test_the_check_names_each_kind_of_fault(sources, complaint):
    found = list(runpy.run_path(str(SCRIPT))["problems"](sources))
    assert [complaint in line for line in found] == ([True] if complaint else [])
