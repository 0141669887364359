"""The built-in methods by name. Classes are given as strings, to avoid importing torch."""

import re
from typing import Literal, NamedTuple

from pydantic import Field

from contrastlab.config.custom import CustomFunction, Plugin
from contrastlab.config.sections import Section, stored_as, suggest

SamplerName = Literal["baseline", "time_aligned", "episodic", "many", "own"]
_CSWM, _INFOMAX = "contrastlab.methods.cswm.contrastive", "contrastlab.methods.infomax.losses"
_ATARIARI = "contrastlab.methods.atariari"
PLUGIN = "plugin"
"""The method that runs a user's loss, miner, module or whole method."""


class WorldModelInfo(NamedTuple):
    label: str
    code: str
    """Its subclass of WorldModelMethod, as `module:name`."""
    sampler: SamplerName | None = None
    """Its negative sampler's name in run settings. None if it has no contrastive loss."""


class EncoderInfo(NamedTuple):
    label: str
    code: str
    """Its subclass of EncoderMethod, as `module:name`."""
    views: str | None = None
    """The name of its view type in run settings. None if it is not an InfoMax method."""
    local_local: bool = False
    needs_time_order: bool = False


WORLD_MODEL_METHODS = {
    "cswm": WorldModelInfo("C-SWM", f"{_CSWM}:BaselineCSWM", "baseline"),
    "cswm_ta": WorldModelInfo("C-SWM-TA", f"{_CSWM}:TimeAlignedCSWM", "time_aligned"),
    "cswm_er": WorldModelInfo("C-SWM-ER", f"{_CSWM}:EpisodicCSWM", "episodic"),
    "cswm_many": WorldModelInfo("C-SWM", f"{_CSWM}:ManyNegativesCSWM", "many"),
    "cswm_own": WorldModelInfo("C-SWM", f"{_CSWM}:CustomSamplerCSWM", "own"),
    "srn": WorldModelInfo("SRN", f"{_CSWM}:BaselineCSWM", "baseline"),
    "world_model_ae": WorldModelInfo(
        "World Model (AE)", "contrastlab.methods.cswm.autoencoder:Autoencoder"
    ),
    "cswm_nce": WorldModelInfo("C-SWM-NCE", "contrastlab.methods.cswm.nce:NCE"),
    "cswm_no_edges": WorldModelInfo("C-SWM, no edges", f"{_CSWM}:BaselineCSWM", "baseline"),
    "cswm_no_slots": WorldModelInfo("C-SWM, no slots", f"{_CSWM}:BaselineCSWM", "baseline"),
    "cswm_pixel_loss": WorldModelInfo(
        "C-SWM, pixel loss", "contrastlab.methods.cswm.pixel_loss:PixelLoss"
    ),
    PLUGIN: WorldModelInfo(PLUGIN, "contrastlab.methods.custom:custom_world_model"),
}
ENCODER_METHODS = {
    "stdim_c": EncoderInfo("ST-DIM (C)", f"{_INFOMAX}:STDIM", "previous", True, True),
    "stdim_r": EncoderInfo("ST-DIM (R)", f"{_INFOMAX}:RandomPairSTDIM", "member", True),
    "amdim": EncoderInfo("AMDIM", f"{_INFOMAX}:AMDIM", "augmented", True),
    "bvsdim_consecutive": EncoderInfo(
        "BVS-DIM (GL, consecutive)", f"{_INFOMAX}:ConsecutiveBVSDIM", "neighbours", False, True
    ),
    "bvsdim": EncoderInfo("BVS-DIM", f"{_INFOMAX}:BVSDIM", "balanced"),
    "bvsdim_noise": EncoderInfo("BVS-DIM-N", f"{_INFOMAX}:NoiseBVSDIM", "noise"),
    "custom_views": EncoderInfo("Custom views", f"{_INFOMAX}:CustomViewsDIM", "own"),
    "vae": EncoderInfo("VAE", f"{_ATARIARI}.vae:VAE"),
    "pixel_prediction": EncoderInfo(
        "Pixel prediction", f"{_ATARIARI}.pixel_prediction:PixelPrediction", needs_time_order=True
    ),
    "cpc": EncoderInfo("CPC", f"{_ATARIARI}.cpc:CPC", needs_time_order=True),
    "global_tdim": EncoderInfo(
        "Global-T-DIM", f"{_ATARIARI}.global_tdim:GlobalTDIM", needs_time_order=True
    ),
    "jsd_stdim": EncoderInfo(
        "JSD-ST-DIM", f"{_ATARIARI}.jsd_stdim:JSDSTDIM", needs_time_order=True
    ),
    "static_dim": EncoderInfo("Static-DIM", f"{_ATARIARI}.static_dim:StaticDIM"),
    PLUGIN: EncoderInfo(PLUGIN, "contrastlab.methods.custom:custom_encoder"),
}
BASELINES = {"supervised": "Supervised", "random_cnn": "Random CNN", "majority": "Majority"}
"""These are probed too, but are not pretrained."""
REFERENCE_METHOD = "stdim_c"
"""The method that Mengistu et al. compare every other one with."""

# These need more than a name: a count of negatives, a ratio, or a function of the user's.
_NEED_ARGUMENTS = ("cswm_many", "cswm_own", "bvsdim", "bvsdim_noise", "custom_views", PLUGIN)
WORLD_MODEL_NAMES = [name for name in WORLD_MODEL_METHODS if name not in _NEED_ARGUMENTS]
ENCODER_NAMES = [name for name in ENCODER_METHODS if name not in _NEED_ARGUMENTS]
ORIGINAL_METHODS = {
    *("cswm", "cswm_ta", "cswm_er", "cswm_many", "cswm_own", "srn", "world_model_ae"),
    *(
        "stdim_c",
        "stdim_r",
        "amdim",
        "bvsdim_consecutive",
        "bvsdim",
        "bvsdim_noise",
        "custom_views",
    ),
}
"""Those of release 1c0e7d4. Never add to it: users' files and settings predate later methods."""
ANY_BVSDIM = "bvsdim_<loss>_<ratio>"
_HINGE = ("cswm", "cswm_ta", "cswm_er")
PLUGIN_BASES = {
    "loss": (*_HINGE, "stdim_c", "stdim_r", "amdim", "bvsdim_consecutive", ANY_BVSDIM),
    "miner": ("cswm",),
    "encoder": (*_HINGE, "cswm_nce", "cpc", "global_tdim", "pixel_prediction"),
    "transition": (*_HINGE, "cswm_nce"),
}
"""For each part that a user may replace, the methods that have it."""
WITH_RATIO = re.compile(
    r"(?P<stem>(?P<method>bvsdim(_noise)?)_gl(?P<ll>_ll)?)_(?P<ratio>\d*\.?\d+)"
)


class Recipe(Section):
    """The method that pretrains an encoder, with its options."""

    views: str | None
    ratio: float | None
    local_local: bool
    custom: CustomFunction | None = stored_as("own", default=None, exclude_if=lambda x: x is None)
    name: str | None = Field(default=None, exclude_if=lambda x: x is None)
    """Set only for methods without views, such as the VAE. Others are identified by `views`."""
    plugin: Plugin | None = Field(default=None, exclude_if=lambda x: x is None)

    @property
    def method(self) -> str:
        """Its key in ENCODER_METHODS."""
        return self.name or next(
            k for k, info in ENCODER_METHODS.items() if info.views == self.views
        )


def recipe_of(method: str) -> Recipe:
    """Returns the recipe for a name from `encoder_method_name`."""
    if match := WITH_RATIO.fullmatch(method):
        views = ENCODER_METHODS[match["method"]].views
        return Recipe(views=views, ratio=float(match["ratio"]), local_local=bool(match["ll"]))
    info = ENCODER_METHODS[method]
    name = None if info.views else method
    return Recipe(views=info.views, ratio=None, local_local=info.local_local, name=name)


def custom_recipe(local_local: bool, function: CustomFunction | None = None) -> Recipe:
    return Recipe(views="own", ratio=None, local_local=local_local, custom=function)


def plugin_recipe(plugin: Plugin) -> Recipe:
    """Returns the recipe of the plugin's base, if it has one, with the plugin in it."""
    base = recipe_of(plugin.base or PLUGIN)
    return base.model_copy(update={"name": PLUGIN, "plugin": plugin})


def check_base(kind: str, base: str) -> None:
    """Raises ValueError unless this part of the built-in method `base` can be replaced."""
    if (base if not WITH_RATIO.fullmatch(base) else ANY_BVSDIM) not in PLUGIN_BASES[kind]:
        raise ValueError(
            f"a custom {kind} cannot go with {base}: its base may be "
            + ", ".join(PLUGIN_BASES[kind])
        )


def with_ratio(stem: str, ratio: float) -> str:
    return f"{stem}_{ratio:.2f}" if round(ratio, 2) == ratio else f"{stem}_{ratio}"


def encoder_method_name(given: str) -> str:
    """Returns the standard spelling, so that ratios of 0.8 and 0.80 share their runs."""
    name = re.sub(r"^(st|bvs)_dim", r"\1dim", given.strip().lower().replace("-", "_"))
    if name in (*ENCODER_NAMES, *BASELINES):
        return name
    if not (match := WITH_RATIO.fullmatch(name)):
        examples = ["bvsdim_gl_0.70", "bvsdim_gl_ll_0.80", "bvsdim_noise_gl_ll_0.80"]
        raise ValueError(
            f"unknown method; {suggest(name, [*ENCODER_NAMES, *examples, *BASELINES])}"
        )
    if not 0.5 <= float(match["ratio"]) <= 1:
        raise ValueError("the ratio at the end of the name must be from 0.5 to 1")
    return with_ratio(match["stem"], float(match["ratio"]))
