"""The built-in methods by name. Classes are given as strings, to avoid importing torch."""

import re
from typing import Literal, NamedTuple

from pydantic import JsonValue

from contrastlab.config.custom import CustomFunction
from contrastlab.config.sections import Section, suggest

WholeMethod = Literal["world_model_method", "encoder_method"]
Part = Literal["sampler", "views", "loss", "miner", "encoder", "transition", WholeMethod]
"""What a user's code can be: one part of a built-in method, or a whole method."""


class BuiltIn(NamedTuple):
    label: str
    place: str
    """`module:Class` in methods/."""
    settings: tuple[str, ...] = ()
    """The keys of the settings that it gets as options, each by its last word."""
    parts: tuple[Part, ...] = ()
    """Those that a user may replace."""
    one_slot: bool = False
    needs_time_order: bool = False
    native_frames: bool = False

    @property
    def code(self) -> str:
        return f"contrastlab.methods.{self.place}"

    @property
    def option_keys(self) -> dict[str, str]:
        return {key.rpartition(".")[2]: key for key in self.settings}


def _keys(section: str, names: str) -> tuple[str, ...]:
    return tuple(f"{section}.{name}" for name in names.split())


_HINGE = _keys("cswm", "margin sigma")
_REFINER = _keys("set_refiner", "summary_size steps rate momentum")
_RECIPE = (
    *_keys("cswm_nce", "network.width network.channels slot_size updates batch_episodes"),
    *_keys("cswm_nce", "objects_factor optimizer learning_rate schedule"),
)
_NCE = (
    *_RECIPE,
    *_keys("cswm_nce.loss", "rollout time_aligned_weight within_episode_weight temperature"),
    "cswm_nce.loss.distance_weight",
)
_MODULES: tuple[Part, ...] = ("encoder", "transition")

WORLD_MODELS = {
    "cswm": BuiltIn("C-SWM", "cswm:CSWM", _HINGE, ("loss", "miner", *_MODULES)),
    "cswm_ta": BuiltIn("C-SWM-TA", "cswm:TimeAligned", _HINGE, ("loss", *_MODULES)),
    "cswm_er": BuiltIn("C-SWM-ER", "cswm:Episodic", (*_HINGE, "cswm.beta"), ("loss", *_MODULES)),
    "cswm_many": BuiltIn("C-SWM", "cswm:ManyNegatives", _HINGE),
    "cswm_own": BuiltIn("C-SWM", "cswm:Sampled", _HINGE, ("sampler",)),
    "srn": BuiltIn("SRN", "cswm:SRN", (*_HINGE, *_REFINER)),
    "world_model_ae": BuiltIn(
        "World Model (AE)",
        "world_model_ae:Autoencoder",
        ("world_model_ae.code_size",),
        one_slot=True,
    ),
    "cswm_nce": BuiltIn("C-SWM-NCE", "cswm_nce:NCE", _NCE, _MODULES),
    "cswm_no_edges": BuiltIn("C-SWM, no edges", "cswm:NoEdges", _HINGE),
    "cswm_no_slots": BuiltIn("C-SWM, no slots", "cswm:NoSlots", _HINGE, one_slot=True),
    "cswm_pixel_loss": BuiltIn("C-SWM, pixel loss", "pixel_loss:PixelLoss"),
    "inverse_dynamics": BuiltIn("Inverse dynamics", "inverse_dynamics:InverseDynamics", _RECIPE),
    "lewm": BuiltIn("LeWM's loss", "lewm:LeWM", _RECIPE),
    "pldm": BuiltIn("PLDM's loss", "pldm:PLDM", _RECIPE),
}
ENCODERS = {
    "stdim_c": BuiltIn("ST-DIM (C)", "infomax:STDIM", parts=("loss",), needs_time_order=True),
    "stdim_r": BuiltIn("ST-DIM (R)", "infomax:RandomPairSTDIM", parts=("loss",)),
    "amdim": BuiltIn("AMDIM", "infomax:AMDIM", parts=("loss",)),
    "bvsdim_consecutive": BuiltIn(
        "BVS-DIM (GL, consecutive)",
        "infomax:ConsecutiveBVSDIM",
        parts=("loss",),
        needs_time_order=True,
    ),
    "bvsdim": BuiltIn("BVS-DIM", "infomax:BVSDIM", parts=("loss",)),
    "bvsdim_noise": BuiltIn("BVS-DIM-N", "infomax:NoiseBVSDIM", parts=("loss",)),
    "custom_views": BuiltIn("Custom views", "infomax:InfoMax", parts=("views",)),
    "vae": BuiltIn("VAE", "vae:VAE"),
    "pixel_prediction": BuiltIn(
        "Pixel prediction",
        "pixel_prediction:PixelPrediction",
        parts=("encoder",),
        needs_time_order=True,
    ),
    "cpc": BuiltIn("CPC", "cpc:CPC", parts=("encoder",), needs_time_order=True),
    "global_tdim": BuiltIn(
        "Global-T-DIM", "global_tdim:GlobalTDIM", parts=("encoder",), needs_time_order=True
    ),
    "jsd_stdim": BuiltIn("JSD-ST-DIM", "jsd_stdim:JSDSTDIM", needs_time_order=True),
    "static_dim": BuiltIn("Static-DIM", "static_dim:StaticDIM"),
    "centre_prediction": BuiltIn(
        "Centre prediction",
        "centre_prediction:CentrePrediction",
        _keys("centre_prediction", "updates batch_size learning_rate levels optimizer"),
    ),
}
METHODS = WORLD_MODELS | ENCODERS
BASELINES = {"supervised": "Supervised", "random_cnn": "Random CNN", "majority": "Majority"}
"""These are probed too, but are not pretrained."""
REFERENCE_METHOD = "stdim_c"
"""The method that Mengistu et al. compare every other one with."""
BASE_OF = {"sampler": "cswm_own", "views": "custom_views"}

# These need more than a name: a count of negatives, a ratio, or a function of the user's.
_NEED_ARGUMENTS = ("cswm_many", "bvsdim", "bvsdim_noise", *BASE_OF.values())
WORLD_MODEL_NAMES = [name for name in WORLD_MODELS if name not in _NEED_ARGUMENTS]
ENCODER_NAMES = [name for name in ENCODERS if name not in _NEED_ARGUMENTS]
WITH_RATIO = re.compile(
    r"(?P<stem>(?P<method>bvsdim(_noise)?)_gl(?P<ll>_ll)?)_(?P<ratio>\d*\.?\d+)"
)


class Method(Section):
    """A class and its options. A user's `code` replaces one `part` of it, or is the class."""

    name: str | None
    """Its key in METHODS. None for a user's whole method."""
    options: dict[str, JsonValue] = {}  # noqa: RUF012
    part: Part | None = None
    code: CustomFunction | None = None
    """None also if the part is passed from Python."""
    native_frames: bool = False

    @property
    def predicts(self) -> bool:
        return self.name in WORLD_MODELS or self.part == "world_model_method"

    @property
    def built_in(self) -> BuiltIn:
        return METHODS[self.name] if self.name else BuiltIn("", "")

    @property
    def spelled(self) -> str:
        """Its name as the settings have it."""
        if (ratio := self.options.get("ratio")) and self.name in ("bvsdim", "bvsdim_noise"):
            loss = "gl_ll" if self.options["local_local"] else "gl"
            return with_ratio(f"{self.name}_{loss}", float(str(ratio)))
        return self.name or str(self.part)

    def with_options(self, **options: JsonValue) -> "Method":
        return self.model_copy(update={"options": self.options | options})


def method_named(name: str) -> Method:
    """Returns a built-in method. The name of a BVS-DIM holds its options."""
    if match := WITH_RATIO.fullmatch(name):
        method = Method(name=match["method"])
        return method.with_options(ratio=float(match["ratio"]), local_local=bool(match["ll"]))
    return Method(name=name, native_frames=METHODS[name].native_frames)


def with_part(base: str, part: Part, code: CustomFunction | None = None) -> Method:
    """Returns the method with a user's code in it. Raises ValueError if that cannot go there."""
    if part.endswith("_method"):
        return Method(name=None, part=part, code=code)
    method = method_named(BASE_OF.get(part, base))
    if part not in method.built_in.parts:
        bases = (name for name, one in METHODS.items() if part in one.parts)
        listed = (f"{name}_<loss>_<ratio>" if name in _NEED_ARGUMENTS else name for name in bases)
        raise ValueError(
            f"a custom {part} cannot go with {base}: its base may be {', '.join(listed)}"
        )
    return method.model_copy(update={"part": part, "code": code})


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
