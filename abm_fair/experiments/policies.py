"""Policies by name, as in ``greedy:alpha=0.75,epsilon=0.1``."""

import inspect
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from pydantic import ConfigDict, TypeAdapter, ValidationError

from abm_fair.errors import InputError, unknown
from abm_fair.experiments.references import can_be_found, find, fingerprint, reference_to
from abm_fair.settings.files import read_value


@dataclass(frozen=True)
class PolicyMaker:
    """Makes a fresh policy for each replication, so that none learns from another."""

    label: str
    make: Callable[[], Any]
    spec: str | None
    """The text that names it again, or None for an object that only its program can make."""
    fingerprint: str

    @classmethod
    def of(cls, policy: Any, known: Mapping[str, Any]) -> Self:
        """Take a name with options, a reference to a user's code, or an object."""
        if not isinstance(policy, str):
            named = hasattr(policy, "__qualname__")
            reference = reference_to(policy)
            findable = named and can_be_found(reference) and not inspect.ismethod(policy)
            return cls(
                getattr(policy, "__name__", type(policy).__name__),
                policy if inspect.isclass(policy) else partial(deepcopy, policy),
                reference if findable else None,
                fingerprint(policy),
            )
        if policy.endswith(".py") and "=" not in policy:
            raise InputError(f"Name the policy's function or class too, as in {policy}:NAME.")
        *names, options = policy.split(":") if "=" in policy else [*policy.split(":"), ""]
        name = ":".join(names).strip()
        if len(names) < 2 or names[0] in known:
            if len(names) != 1:
                raise InputError(f"Write the policy {policy!r} as NAME:KEY=VALUE,KEY=VALUE.")
            if name not in known:
                raise unknown("policy", name, known)
            label, maker = policy, known[name]
        else:
            label, maker = ":".join(filter(None, [names[-1], options])), find(name)
        if not inspect.isclass(maker):
            if options:
                raise InputError(f"The policy {name} takes no options: only a class can.")
            return cls(label, partial(deepcopy, maker), policy, fingerprint(maker))
        make = partial(maker, **_arguments(name, maker, options))
        return cls(label, make, policy, fingerprint(maker))


def options_of(policy: Any) -> dict[str, inspect.Parameter]:
    """Return the arguments of a policy's class. A function or an object has none."""
    if not inspect.isclass(policy):
        return {}
    return dict(inspect.signature(policy, eval_str=True).parameters)


def is_needed(option: inspect.Parameter) -> bool:
    starred = option.kind in (option.VAR_POSITIONAL, option.VAR_KEYWORD)
    return option.default is option.empty and not starred


def _arguments(name: str, maker: type, options: str) -> dict[str, Any]:
    parameters = options_of(maker)
    rest = [parameters.pop(key) for key, p in list(parameters.items()) if p.kind is p.VAR_KEYWORD]
    arguments: dict[str, Any] = {}
    for option in filter(str.strip, options.split(",")):
        key, _, text = map(str.strip, option.partition("="))
        if key not in parameters and not rest:
            raise unknown(f"option of the policy {name}:", key, parameters)
        if key in arguments:
            raise InputError(f"Policy {name}: {key} is given twice.")
        parameter = parameters[key] if key in parameters else rest[0]
        arguments[key] = _convert(text, parameter, f"Policy {name}, option {key}")
    for key, parameter in parameters.items():
        if is_needed(parameter) and key not in arguments:
            raise InputError(f"Policy {name} needs an option, as in {name}:{key}=VALUE.")
    return arguments


def _convert(text: str, parameter: inspect.Parameter, where: str) -> Any:
    if parameter.annotation in (parameter.empty, Any):
        return read_value(text)
    config = ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True)
    try:
        return TypeAdapter(parameter.annotation, config=config).validate_python(text)
    except ValidationError as error:
        raise InputError(f"{where}: {error.errors()[0]['msg']}, not {text!r}.") from None
