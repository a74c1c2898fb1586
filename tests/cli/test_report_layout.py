"""The report and a notebook's output, in a browser as wide as a phone and as a laptop."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bothways as bw

LAYOUT_FAULTS = Path(__file__).with_name("layout.js").read_text(encoding="utf-8")
T = np.linspace(0, 10, 12)
DECAY = pd.DataFrame({"t": T, "U": 30 * np.exp(-T / 2) + 10 + np.sin(17 * T**2)})
CLOCK = pd.DataFrame({"t": T, "frequency": 9192631770.3 + 1e-3 * DECAY["U"]})
FITS = {
    "line": ("line", CLOCK, {"at": 3}),
    "curve": (
        "curve",
        DECAY,
        {
            "formula": "initial_amplitude*exp(-t/lifetime_in_seconds)+background_level",
            "sigma": 0.8,
            "prior": {"lifetime_in_seconds": "LogNormal(0,1)"},
        },
    ),
    "failed": ("curve", DECAY, {"formula": "(a+b)*t", "exact_only": True}),
}


@pytest.fixture(scope="module", params=FITS)
def result(request):
    model, table, options = FITS[request.param]
    return bw.fit(model, table, seed=1, **options)


@pytest.fixture
def tab(browser):
    page = browser.new_page()
    yield page
    page.close()


def faults(tab):
    """With every fold open."""
    tab.evaluate("document.body.classList.add('output')")
    tab.evaluate("document.querySelectorAll('details').forEach(own => own.open = true)")
    return tab.evaluate(LAYOUT_FAULTS)


def test_the_report_holds_at_both_widths(result, tab):
    page, drawn = result.html(), {}
    for width in 390, 1280:
        tab.set_viewport_size({"width": width, "height": 800})
        tab.set_content(page)
        quote, figure = (tab.locator(own).first.bounding_box() for own in ("#result", "img"))
        assert quote["y"] < figure["y"] < 400
        assert not tab.locator("#script").is_visible()
        assert all(cell.is_visible() for cell in tab.locator("#table td").all())
        assert faults(tab) == []
        assert tab.evaluate("(own => own.scrollWidth <= own.clientWidth)(result.firstChild)")
        drawn[width] = tab.evaluate("[...document.images].map(own => own.naturalWidth)")
    assert max(drawn[390]) < 0.7 * min(drawn[1280])


def test_a_notebooks_output_holds_on_a_phone(result, tab):
    tab.set_viewport_size({"width": 390, "height": 800})
    tab.set_content((result.comparison or result)._repr_html_())
    assert faults(tab) == []
