"""A published recipe with other weights, another prompt or other settings, under a name of its own."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

from msgspec import Meta, Struct, structs

from parserig.core.errors import InputError, suggest
from parserig.core.files import convert
from parserig.core.settings import RecipeSettings, Settings
from parserig.models.own.keys import allow_only
from parserig.serving.chat.urls import AT_URL
from parserig.serving.recipe import LibraryRecipe, Recipe, Serving
from parserig.serving.vllm.launch import configured, of_endpoint
from parserig.serving.vllm.weights import weights_folder

# vLLM passes over a key that it does not know, so a misspelt one would give a row that changed nothing.
_OTHER_SAMPLING = (
    *("top_k", "min_p", "seed", "stop", "stop_token_ids", "min_tokens", "logit_bias", "bad_words", "ignore_eos"),
    *("repetition_penalty", "presence_penalty", "frequency_penalty", "skip_special_tokens", "response_format"),
    *("structured_outputs", "chat_template_kwargs", "reasoning_effort", "vllm_xargs"),
)


class _Sampling(Struct):
    temperature: Annotated[float, Meta(ge=0, le=2)] = 0
    top_p: Annotated[float, Meta(gt=0, le=1)] = 1
    max_tokens: Annotated[int, Meta(ge=1)] = 1


def _check_names(given: Mapping[str, Any], known: list[str], where: str) -> None:
    for key in given:
        if key not in known:
            raise InputError(f"unknown setting {f'{where}.{key}'!r}; {suggest(key, known)}")


def _shape_of(default: object) -> Any:
    if isinstance(default, int | float) and not isinstance(default, bool):
        return Annotated[type(default), Meta(gt=0, le=10**9) if default > 0 else Meta(ge=-(10**9), le=10**9)]
    return Any if default is None else list if isinstance(default, tuple) else type(default)


def _overridden(defaults: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """A table changes key by key; any other value is replaced."""
    _check_names(given, list(defaults), "settings")
    merged = dict(defaults)
    for key, value in given.items():
        where, default = f"settings.{key}", defaults[key]
        value = convert(value, _shape_of(default), where, f"the recipe has {default!r}")
        for sampling in [value] if key == "sampling" else value if key == "retries" else []:
            convert(sampling, _Sampling, where, "correct it")
            _check_names(sampling, [*_Sampling.__struct_fields__, *_OTHER_SAMPLING, *defaults["sampling"]], where)
        merged[key] = default | value if isinstance(default, dict) else value
    return merged


def _serving(base: Serving, own: RecipeSettings, settings: Settings) -> Serving:
    if own.model and own.model != base.model:
        # A server with the base's name has the base's weights.
        base = structs.replace(base, model=own.model, revision="main", fallback=None, served_name=None)
    if named := AT_URL.fullmatch(base.model):
        allow_only(own, "a model at an endpoint", "base", "model", "prompt", "settings")
        return of_endpoint(structs.replace(base, model=named["model"]), named["url"], settings)
    if own.revision and weights_folder(base.model):
        raise InputError("revision has no meaning for a folder of weights; remove it")
    serving = configured(base, settings)
    if own.revision and serving.folder:
        raise InputError(f"revision has no meaning while [weights] names a folder for {base.model}; remove one")
    return structs.replace(
        serving,
        revision=own.revision or serving.revision,
        fallback=None if own.revision else serving.fallback,
        flags=(*serving.flags, *own.flags),
        vllm=own.vllm or serving.vllm,
        gpus=own.gpus or serving.gpus,
    )


def variant(name: str, base: Recipe, own: RecipeSettings, settings: Settings) -> Recipe:
    values, license = _overridden(base.settings, own.settings), own.license or base.license
    if isinstance(base, LibraryRecipe):
        allow_only(own, f"{base.name}, which is not served", "base", "settings")
        return replace(base, name=name, license=license, settings=values)
    allow_only(own, "a model", "base", "model", "prompt", "settings", "revision", "flags", "vllm", "gpus")
    if own.prompt is not None and "page" not in base.prompts:
        raise InputError(f"{base.name} has no one prompt to replace")
    if not own.license and own.model not in (None, base.model):
        license = f"not stated; {base.name} is under: {base.license}"
    return replace(
        base,
        name=name,
        license=license,
        serving=_serving(base.serving, own, settings),
        # The base decides how a page is asked for, so it is part of the identity.
        settings=values | ({"base": own.base} if own.base else {}),
        prompts=base.prompts if own.prompt is None else {**base.prompts, "page": own.prompt},
    )
