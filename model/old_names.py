"""Makes the tables of the `compatibility` modules take effect, through Python's import system.

Today's code knows nothing of earlier names, and a module is loaded only when somebody imports it.
"""

import functools
import importlib
import pkgutil
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType, ModuleType
from typing import Any

today = pkgutil.resolve_name  # From "module:name" to the object.


@dataclass(frozen=True)
class OldNames(MetaPathFinder):
    """An import hook that keeps one package's earlier names working, from four tables.

    moved: today's module for each earlier one that is gone, or "" for a package whose modules have all moved.
    renamed: for an earlier module, each name that it no longer has, with today's "module:name".
    members: for today's "module:name", its earlier arguments and attributes, each with today's name.
    patches: for today's module, a function that gives its classes back what they have lost.
    """

    moved: Mapping[str, str]
    renamed: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    members: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    patches: Mapping[str, Callable[[Any], None]] = field(default_factory=dict)

    def install(self) -> None:
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        # A module that has become a package of the same name needs no alias.
        if name in self.moved and self.moved[name].rpartition(".")[0] != name:
            return ModuleSpec(name, _AliasLoader(self), is_package=not self.moved[name])
        if name in self._amended and (spec := PathFinder.find_spec(name, path)) and spec.origin:
            spec.loader = _AmendingLoader(name, spec.origin, self)
            return spec
        return None

    def locate(self, module: str, name: str) -> tuple[Any, str]:
        """Returns today's module and name for a name of an earlier module."""
        if target := self.renamed.get(module, {}).get(name):
            owner, _, new_name = target.partition(":")
            return importlib.import_module(owner), new_name
        if module not in self.moved or name.startswith("__") or _is_submodule(module, name):
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return importlib.import_module(self.moved[module]), name

    def amend(self, module: ModuleType) -> None:
        """Adds the earlier names to one of today's modules, once it has been loaded."""
        if (name := module.__name__) in self.renamed or name in self.moved:
            vars(module)["__getattr__"] = lambda attribute: getattr(*self.locate(name, attribute))
        for target, members in self.members.items():
            if target.partition(":")[0] == name:
                _accept_old_members(module, target.partition(":")[2], members)
        if name in self.patches:
            self.patches[name](module)

    @functools.cached_property
    def _amended(self) -> set[str]:
        return {*self.moved, *self.renamed, *self.patches, *(target.partition(":")[0] for target in self.members)}


class _Alias(ModuleType):
    """An earlier module. Reading or setting a name on it reaches today's."""

    __tables__: OldNames

    def __getattr__(self, name: str) -> Any:
        if not self.__tables__.moved[self.__name__]:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        if name == "__all__":
            return [public for public in dir(self) if not public.startswith("_")]
        return getattr(*self.__tables__.locate(self.__name__, name))

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("__") or not self.__tables__.moved[self.__name__]:
            super().__setattr__(name, value)
        else:
            setattr(*self.__tables__.locate(self.__name__, name), value)

    def __delattr__(self, name: str) -> None:
        delattr(*self.__tables__.locate(self.__name__, name))

    @property
    def __dict__(self) -> dict[str, Any]:  # type: ignore[override]
        """What `dir`, `vars` and the tools that patch a module look at."""
        target, renamed = self.__tables__.moved[self.__name__], self.__tables__.renamed.get(self.__name__, ())
        return (vars(importlib.import_module(target)) if target else {}) | {
            name: getattr(self, name) for name in renamed
        }


@dataclass
class _AliasLoader(Loader):
    tables: OldNames

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        alias = _Alias(spec.name)
        alias.__tables__ = self.tables
        return alias

    def exec_module(self, module: ModuleType) -> None:
        if target := self.tables.moved[module.__name__]:
            importlib.import_module(target)  # Importing may have effects, such as registering TensorFlow's text ops.

    def get_code(self, name: str) -> CodeType:
        """Serves `python -m`."""
        return compile(
            f"import runpy; runpy.run_module({self.tables.moved[name]!r}, None, '__main__', True)", name, "exec"
        )


class _AmendingLoader(SourceFileLoader):
    def __init__(self, name: str, path: str, tables: OldNames) -> None:
        super().__init__(name, path)
        self._tables = tables

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        self._tables.amend(module)


def _is_submodule(package: str, name: str) -> bool:
    """`from package import name` first asks for an attribute, which must not load the module that the package was."""
    folders = getattr(sys.modules.get(package), "__path__", None)
    return bool(folders and PathFinder.find_spec(f"{package}.{name}", folders))


def _accept_old_members(module: ModuleType, name: str, members: Mapping[str, str]) -> None:
    def with_old_keywords(function: Callable) -> Callable:
        @functools.wraps(function)
        def call(*arguments: Any, **keywords: Any) -> Any:
            old = {members[key]: keywords.pop(key) for key in members if key in keywords}
            return function(*arguments, **keywords | old)

        return call

    if not isinstance(owner := getattr(module, name), type):
        setattr(module, name, with_old_keywords(owner))
        return
    owner.__init__ = with_old_keywords(owner.__init__)  # type: ignore[misc]
    for old, new in members.items():
        setattr(owner, old, _OldAttribute(new))


@dataclass
class _OldAttribute:
    name: str

    def __get__(self, instance: Any, owner: type) -> Any:
        return getattr(owner if instance is None else instance, self.name)
