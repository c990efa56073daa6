"""The package's public names, against their snapshot."""

import dataclasses
import importlib
import inspect
import os
import pkgutil
import re

from conftest import ROOT

import sillage_trace

SNAPSHOT = ROOT / "crates/promised/snapshots/python.txt"
UPDATE = "SILLAGE_UPDATE_DOCS"
PROTOCOLS = {"__arrow_c_schema__", "__arrow_c_stream__", "__contains__", "__getitem__"}


def public(names):
    return {name for name in names if not name.startswith("_")}


def plain(annotation):
    """Without the module of each class, which may be private, or differ between versions of Python."""
    text = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
    return re.sub(r"\b(sillage_trace|collections|typing|os)\.(\w+\.)*", "", text)


def of_function(path, function):
    """Each parameter has a line of its own, so that a new keyword removes none."""
    signature = inspect.signature(function)
    yield f"{path}() -> {plain(signature.return_annotation)}"
    for place, it in enumerate((it for it in signature.parameters.values() if it.name != "self"), 1):
        kind = it.kind.description + ("" if it.kind is it.KEYWORD_ONLY else f" {place}")
        default = "" if it.default is it.empty else f" = {it.default!r}"
        yield f"{path}({it.name}: {plain(it.annotation)}{default}): {kind}"


def of_class(path, kind):
    yield f"{path}: class"
    yield from (f"{path}: extends {base.__name__}" for base in kind.__bases__ if base is not object)
    if dataclasses.is_dataclass(kind):
        yield from (f"{path}.{field.name}: {plain(field.type)}" for field in dataclasses.fields(kind))
    for name in public(vars(kind)) | (PROTOCOLS & vars(kind).keys()):
        member = vars(kind)[name]
        if inspect.isfunction(member):
            yield from of_function(f"{path}.{name}", member)
        elif isinstance(member, property):
            yield f"{path}.{name}: {plain(inspect.signature(member.fget).return_annotation)}"
        else:
            yield f"{path}.{name}"


def of_module(path):
    module = importlib.import_module(path)
    inner = public(it.name for it in pkgutil.iter_modules(getattr(module, "__path__", [])))
    assert public(vars(module)) - inner == public(module.__all__), f"{path} shows other names than its __all__"
    for name in inner:
        yield from of_module(f"{path}.{name}")
    for name in module.__all__:
        member = getattr(module, name)
        if inspect.isclass(member):
            yield from of_class(f"{path}.{name}", member)
        elif callable(member):
            yield from of_function(f"{path}.{name}", member)
        else:
            yield f"{path}.{name}: {type(member).__name__}"


def of_info():
    """The native part makes these keys by itself, and not with the command line's code."""
    info = sillage_trace.open(ROOT / "samples/rtems-fatal-dump.log").info()
    keys = [*info, *(f"traces[].{key}" for key in info["traces"][0])]
    return [f"sillage_trace.Trace.info(): key .{key}" for key in keys]


def test_the_names_are_as_promised():
    items = {*of_module("sillage_trace"), *of_info()}
    if UPDATE in os.environ:
        SNAPSHOT.write_text("".join(f"{item}\n" for item in sorted(items)))
    promised = set(SNAPSHOT.read_text().splitlines())
    changes = [f"removed, which breaks a promise: {line}" for line in sorted(promised - items)]
    changes += [f"added: {line}" for line in sorted(items - promised)]
    assert not changes, "\n".join([f"{SNAPSHOT} differs.", *changes, f"To rewrite it, run this test with {UPDATE}=1"])
