"""Figures cut into panels and a key."""

import base64
import io
import re

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread

from bothways import plots
from bothways.teaching import pictures


def images(markup, kind):
    found = re.findall(rf'class="{kind}"[^>]*base64,([^"]*)', markup)
    return [imread(io.BytesIO(base64.b64decode(png)))[..., :3] for png in found]


def holds(pixels, colour):
    return bool((abs(pixels - to_rgb(colour)).max(axis=-1) < 0.02).any())


@pytest.mark.parametrize("cut", [pictures.picture, pictures.careful_picture])
def test_each_panel_and_each_entry_of_the_key_is_whole(cut):
    axes, colours = pictures.axes(2, width_ratios=(3, 2)), [plots.FREQUENTIST, plots.BAYESIAN]
    for ax, words, colour in zip(axes, ["<b>one</b>", "two"], colours, strict=True):
        plots.sweep([1, 2, 30], {words: ([-2.5, 4, 8], colour)}, ax=ax)
    markup = cut(axes, "Two curves").text
    for kind in "lesson-picture", "lesson-symbol":
        found = [[holds(own, colour) for colour in colours] for own in images(markup, kind)]
        assert found == [[True, False], [False, True]]
    left, right = images(markup, "lesson-picture")
    assert np.all(left[:, -1] == 1), "the cut goes through a label"
    assert np.all(right[:, 0] == 1), "the cut goes through a label"
    assert re.findall(r">([^<>]+)</span>", markup) == ["&lt;b&gt;one&lt;/b&gt;", "two"]
