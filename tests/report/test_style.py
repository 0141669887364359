from itertools import combinations

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from PIL import Image

from contrastlab.config.styles import STYLES
from contrastlab.errors import ContrastlabError
from contrastlab.report.style import COLOURS, LOOKS, fit_within, new_figure

# Machado et al. (2009), at full severity, on linear RGB.
VISION = {
    "usual": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
}


@pytest.mark.parametrize("vision", VISION)
def test_methods_colours_are_far_apart(vision):
    colours = np.array(
        [to_rgb(COLOURS[int(one[1:])]) for one in {look["color"] for look in LOOKS.values()}]
    )
    seen = (colours**2.2 @ np.transpose(VISION[vision])).clip(0, 1) ** (1 / 2.2)
    assert len(seen) == 5
    assert min(np.linalg.norm(a - b) for a, b in combinations(seen, 2)) > 0.2


def test_caption_is_beside_the_picture_and_not_in_it(tmp_path):
    for name, caption in [("bare", ""), ("told", "50% of β.")]:
        with new_figure(
            [tmp_path / f"{name}.png", tmp_path / f"{name}.pdf"], 2, 2, caption
        ) as drawn:
            drawn.subplots().plot([0, 1])
    assert (
        Image.open(tmp_path / "bare.png").tobytes() == Image.open(tmp_path / "told.png").tobytes()
    )
    assert (tmp_path / "told_caption.txt").read_text() == "50% of β.\n"
    assert r"\caption{50\% of $\beta$.}" in (tmp_path / "told_figure.tex").read_text()


def test_style_sets_colours_and_fonts_and_an_unknown_one_is_named(tmp_path, monkeypatch):
    (style := tmp_path / "mine.mplstyle").write_text(
        "axes.prop_cycle: cycler(color='rb')\nxtick.labelsize: 21"
    )
    monkeypatch.setenv(STYLES, f"ggplot\n{style}")
    with new_figure([], 2, 2) as drawn:
        assert to_rgb(LOOKS["cswm"]["color"]) == (1, 0, 0)
        assert drawn.subplots().get_xticklabels()[0].get_size() == 21
    monkeypatch.setenv(STYLES, "ggplott")
    with pytest.raises(ContrastlabError, match="did you mean ggplot"), new_figure([], 2, 2):
        pass


@pytest.mark.parametrize(
    ("values", "limits"), [([20, 30], (19.5, 30.5)), ([-40, 90], (-2.9, 96.5))]
)
def test_axis_fits_the_data_within_a_scores_range(values, limits):
    with new_figure([], 2, 2) as drawn:
        (axes := drawn.subplots()).plot(values)
        fit_within(axes, 100)
        assert axes.get_ylim() == pytest.approx(limits, abs=0.1)
