"""A spec as it is stored: what a result's name hashes, and what run.json holds as `settings`.

The layout is that of the releases, so that stored results keep their names, and the classes of
specs.py stay free to change. A new method needs nothing here.
"""

from typing import Any

from pydantic import BaseModel

from contrastlab.config.methods import BASE_OF, Method, method_named
from contrastlab.jobs.specs import RunSpec, ViewSampleSpec

PLUGIN = "plugin"
UNNAMED: dict[str, Any] = {"file": {"path"}, "test": {"path"}, "other": True, "horizon": True}
"""Fields that cannot change a result."""
SAMPLERS = {
    **dict.fromkeys(["cswm", "srn", "cswm_no_edges", "cswm_no_slots"], "baseline"),
    **{"cswm_ta": "time_aligned", "cswm_er": "episodic", "cswm_many": "many", "cswm_own": "own"},
}
NCE_DEFAULTS = {"distance_weight": 0.3, "objects_factor": 2.5}
VIEWS = {
    **{"stdim_c": "previous", "stdim_r": "member", "amdim": "augmented", "custom_views": "own"},
    **{"bvsdim_consecutive": "neighbours", "bvsdim": "balanced", "bvsdim_noise": "noise"},
}


def stored_form(spec: BaseModel) -> dict[str, Any]:
    """Settings at their defaults are left out, so that a new one renames nothing."""
    if isinstance(spec, RunSpec):
        return _world_model(spec) if spec.method.predicts else _encoder(spec)
    stored = spec.model_dump(mode="json", exclude=UNNAMED, exclude_defaults=True)
    if isinstance(spec, ViewSampleSpec):
        stored["recipes"] = {name: _recipe(method_named(name)) for name in stored.pop("methods")}
    return {"division" if key == "splits" else key: value for key, value in stored.items()}


def training_step(stored: dict[str, Any]) -> str:
    """Returns the key in jobs/steps.py of a stored training."""
    if recipe := stored.get("recipe"):
        by_views = {views: name for name, views in VIEWS.items()}
        return step_of(recipe.get("name") or by_views[recipe["views"]], predicts=False)
    return "train_agent" if "a3c" in stored else step_of(stored["method"], predicts=True)


def own_code(stored: dict[str, Any]) -> dict[str, Any] | None:
    """Returns the user's function or class in a stored training."""
    method = stored.get("recipe") or stored
    function = method[PLUGIN]["function"] if PLUGIN in method else None
    return function or (method.get("contrast") or method).get("own")


def step_of(method: str, predicts: bool) -> str:
    if method == "world_model_ae":
        return "train_autoencoder"
    return f"train_cswm/{method}" if predicts else f"pretrain/{method}"


def _world_model(spec: RunSpec) -> dict[str, Any]:
    method, options = spec.method, dict[str, Any](spec.method.options)

    def taken(names: str) -> dict[str, Any]:
        return {name: options.pop(name, None) for name in names.split()}

    stored = {key: getattr(spec, key) for key in ("dataset", "data", "slots", "slot_size")}
    stored |= {"extractor": spec.extractor, **_how_trained(spec)}
    stored |= {"method": method.name, "refiner": None, "contrast": None}
    stored["network"] = {"width": spec.width, "channels": spec.channels}
    if method.name in SAMPLERS:
        own = {"sampler": SAMPLERS[method.name], **_own_function(method)}
        stored["contrast"] = own | taken("beta negatives margin sigma")
    match method.name:
        case "srn":
            stored["refiner"] = taken("summary_size steps rate momentum")
        case "world_model_ae":
            stored |= {"slots": 1, "slot_size": options.pop("code_size")}
        case "cswm_no_edges":
            stored["edges"] = False
        case "cswm_no_slots":
            stored |= {"slots": 1, "slot_size": spec.slots * spec.slot_size}
        case "cswm_nce":
            stored |= taken("slot_size") | {"network": taken("width channels")}
            size = options.pop("batch_episodes")
            stored["training"] = {"epochs": 1, "batch_size": size, **taken("learning_rate")}
            loss = taken("rollout time_aligned_weight within_episode_weight temperature")
            stored["nce"] = {"loss": loss, **taken("updates optimizer schedule")}
            options = {key: one for key, one in options.items() if NCE_DEFAULTS.get(key) != one}
    if spec.objects and spec.extractor == "medium":  # the others imply a grid world's five
        stored["objects"] = spec.objects
    return stored | ({"options": options} if options else {}) | _plugin(method, "method")


def _encoder(spec: RunSpec) -> dict[str, Any]:
    stored = {"division": spec.data, "recipe": _recipe(spec.method), "channels": spec.channels}
    return stored | _how_trained(spec)


def _how_trained(spec: RunSpec) -> dict[str, Any]:
    return spec.model_dump(mode="json", include={"training", "arithmetic"}, exclude_defaults=True)


def _recipe(method: Method) -> dict[str, Any]:
    options, views = dict(method.options), VIEWS.get(str(method.name))
    recipe: dict[str, Any] = {"views": views, "ratio": None, "local_local": False}
    if views:
        recipe["ratio"] = options.pop("ratio", None)
        recipe["local_local"] = options.pop("local_local", views != "neighbours")
    else:
        recipe["name"] = method.name
    recipe |= {"options": options} if options else {}
    return recipe | _own_function(method) | _plugin(method, "name")


def _own_function(method: Method) -> dict[str, Any]:
    return {"own": method.code.model_dump()} if method.code and method.part in BASE_OF else {}


def _plugin(method: Method, key: str) -> dict[str, Any]:
    if not method.part or method.part in BASE_OF:
        return {}
    base, function = method.name and method.spelled, method.code and method.code.model_dump()
    return {key: PLUGIN, PLUGIN: {"kind": method.part, "base": base, "function": function}}
