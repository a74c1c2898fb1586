"""Every package that the source imports is declared, so that none is there only by luck."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent


def imported(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def test_every_import_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = [line for lines in project["optional-dependencies"].values() for line in lines]
    declared = {canonicalize_name(Requirement(r).name) for r in project["dependencies"] + extras}
    folders = "bothways", "models", "analytic", "notebooks"
    files = [file for folder in folders for file in (ROOT / folder).rglob("*.py")]
    modules = {name for file in files for name in imported(file)}
    providers = packages_distributions()
    undeclared = {
        module
        for module in modules - {"bothways", *sys.stdlib_module_names}
        if declared.isdisjoint(map(canonicalize_name, providers.get(module, [module])))
    }
    assert "pymc" in modules
    assert undeclared == set()
