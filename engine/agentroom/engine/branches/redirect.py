"""Makes a Python import from a worktree whatever it would import from the user's checkout.

A copy of this file, with a call of `redirect` at its end, runs as each Python of the project
starts. So it imports nothing of agentroom, and keeps to what Python 3.7 has.
"""

from __future__ import annotations

import os
import site
import sys
from importlib import machinery, util

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType


class Redirector:
    """A finder that asks the others, and so covers the import hooks of editable installs."""

    def __init__(self, checkout: str, worktree: str, untracked: Sequence[str]) -> None:
        self.agentroom_worktree = worktree
        self._checkout = checkout + "/"
        self._stay = (worktree + "/", *(f"{checkout}/{each.rstrip('/')}/" for each in untracked))

    def counterpart(self, path: str) -> str | None:
        """Returns the path in the worktree, or None if the path is not of the project's code."""
        real = os.path.realpath(path) + "/"
        if not real.startswith(self._checkout) or real.startswith(self._stay):
            return None
        return f"{self.agentroom_worktree}/{real[len(self._checkout) :]}".rstrip("/")

    def moved(self, paths: Sequence[str]) -> list[str]:
        return [(os.path.isabs(path) and self.counterpart(path)) or path for path in paths]

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> machinery.ModuleSpec | None:
        others = [each for each in sys.meta_path if not hasattr(each, "agentroom_worktree")]
        asked = (
            each.find_spec(name, path, target) for each in others if hasattr(each, "find_spec")
        )
        spec = next(filter(None, asked), None)
        if spec is None:
            return None
        folders = spec.submodule_search_locations
        there = spec.has_location and spec.origin and self.counterpart(spec.origin)
        if there and not os.path.exists(there):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        if there:
            return util.spec_from_file_location(name, there)
        if folders and self.moved(list(folders)) != list(folders):
            spec.submodule_search_locations = self.moved(list(folders))
        return spec


def redirect(checkout: str, worktree: str, untracked: Sequence[str]) -> None:
    """Redirects this Python. What is `untracked` in the checkout, such as a venv, stays there."""
    finder = Redirector(checkout, worktree, untracked)
    sys.path[:] = finder.moved(sys.path)
    others = [each for each in sys.meta_path if getattr(each, "agentroom_worktree", "") != worktree]
    sys.meta_path[:] = [finder, *others]
    if __name__ == "sitecustomize":
        _add_what_the_worktree_installed()
        _run_hidden_sitecustomize()


def _add_what_the_worktree_installed() -> None:
    """Lets a program such as conda's `pytest` find what pip has put into the worktree's venv."""
    support, (major, minor) = os.path.dirname(os.path.dirname(__file__)), sys.version_info[:2]
    packages = f"{support}/venv/lib/python{major}.{minor}/site-packages"
    if sys.prefix == sys.base_prefix and os.path.isdir(packages):
        site.addsitedir(packages)


def _run_hidden_sitecustomize() -> None:
    """Runs the `sitecustomize` that Python would have found without ours."""
    own = os.path.dirname(__file__)
    later = sys.path[sys.path.index(own) + 1 :] if own in sys.path else []
    spec = machinery.PathFinder.find_spec("sitecustomize", later)
    if spec and spec.loader:
        spec.loader.exec_module(util.module_from_spec(spec))
