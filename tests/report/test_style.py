from itertools import combinations

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from PIL import Image

from contrastlab.report.style import LOOKS, new_figure

# Machado et al. (2009), at full severity, on linear RGB.
VISION = {
    "usual": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
}


@pytest.mark.parametrize("vision", VISION)
def test_methods_colours_are_far_apart(vision):
    colours = np.array([to_rgb(one) for one in {look["color"] for look in LOOKS.values()}])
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
