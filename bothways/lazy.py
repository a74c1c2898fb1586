"""Packages whose files each give one function of the file's own name."""

import pkgutil
import sys
from importlib import import_module
from types import ModuleType
from typing import Any


class _FunctionPackage(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name not in self.__dir__():
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{self.__name__}.{name}"), name)

    def __setattr__(self, name: str, value: Any) -> None:
        # Importing `line.py` would otherwise hide the function `line` behind its module.
        if isinstance(value, ModuleType):
            value = getattr(value, name, value)
        super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        files = pkgutil.iter_modules(self.__path__)
        return [file.name for file in files if not file.name.startswith("_")]


def offer_functions(package: str) -> None:
    """Make `package.NAME` the function NAME of NAME.py, loaded on first use."""
    sys.modules[package].__class__ = _FunctionPackage
