"""Every public function and class names its equivalent, and has an example that runs."""

import doctest
import inspect
import pkgutil
import re

import numpy as np
import pytest

import shoal

# The adapters' names are listed, since to collect them would import their frameworks.
ADAPTERS = {
    "cupy": ["install", "uninstall"],
    "jax": ["install", "registrations", "threefry2x32_descriptor", "uninstall"],
    "numpy": ["install", "uninstall"],
    "torch": ["install", "uninstall"],
}
NAMES = [
    *(
        f"{module.__name__}.{name}"
        for module in (shoal, shoal.linalg, shoal.random, shoal.sparse)
        for name in module.__all__
        if not inspect.ismodule(getattr(module, name))
    ),
    *(f"shoal.{framework}.{name}" for framework, names in ADAPTERS.items() for name in names),
]


def docstring(name):
    if (framework := name.split(".")[1]) in ADAPTERS:
        pytest.importorskip(framework)
    return inspect.cleandoc(pkgutil.resolve_name(name).__doc__ or "")


@pytest.mark.parametrize("framework", ADAPTERS)
def test_the_adapters_have_no_other_names(framework):
    pytest.importorskip(framework)
    assert pkgutil.resolve_name(f"shoal.{framework}").__all__ == ADAPTERS[framework]


@pytest.mark.parametrize("name", NAMES)
def test_the_equivalent_exists(name):
    paragraphs = [text for text in docstring(name).split("\n\n") if text.startswith("Equivalent: ")]
    assert len(paragraphs) == 1, "expected one paragraph that starts with 'Equivalent: '"
    equivalents = re.findall(r"`((?:numpy|scipy|jax|torch)\.[\w.]+)`", paragraphs[0])
    assert equivalents or paragraphs[0].startswith("Equivalent: none")
    for equivalent in equivalents:
        pytest.importorskip(equivalent.partition(".")[0])
        assert callable(pkgutil.resolve_name(equivalent))


@pytest.mark.parametrize("name", NAMES)
def test_the_example_prints_what_it_shows(name):
    scope = {"np": np, "shoal": shoal}
    test = doctest.DocTestParser().get_doctest(docstring(name), scope, name, None, None)
    assert test.examples, "expected an example"
    shown = "".join(example.want for example in test.examples)
    assert not re.search(r"-0\.0*(?![0-9])|\.[0-9]{7}", shown), "this depends on rounding errors"
    report = []
    results = doctest.DocTestRunner(verbose=False).run(test, out=report.append)
    assert not results.failed, "".join(report)
