"""`gpuctl exec` has Python run this at its start. It gives each InferenceSession the provider."""

from __future__ import annotations

import functools
import importlib.machinery
import importlib.util
import os
import sys
from types import ModuleType
from typing import Any


def _offload_sessions(onnxruntime: ModuleType) -> None:
    start = onnxruntime.InferenceSession.__init__
    gpud_onnx = _load(_find("gpud_onnx", [_HERE]))

    @functools.wraps(start)
    def start_offloaded(
        self: Any,
        path_or_bytes: Any,
        sess_options: Any = None,
        providers: Any = None,
        provider_options: Any = None,
        **others: Any,
    ) -> None:
        """The program's own providers would take the place of ours."""
        options = sess_options or onnxruntime.SessionOptions()
        if options.optimized_model_filepath:  # a provider's parts cannot be saved
            start(self, path_or_bytes, options, providers, provider_options, **others)
            return
        gpud_onnx.add_provider(options)
        start(self, path_or_bytes, options, **{**others, "enable_fallback": False})

    onnxruntime.InferenceSession.__init__ = start_offloaded
    onnxruntime.InferenceSession.set_providers = lambda *_, **__: None


class _Finder:
    """Waits for the program to import onnxruntime, which takes long, and most never do."""

    def find_spec(self, name: str, *_: object) -> importlib.machinery.ModuleSpec | None:
        if name != "onnxruntime":
            return None
        others = (finder for finder in sys.meta_path if finder is not self)
        spec: Any = next(filter(None, (finder.find_spec(name, None) for finder in others)), None)
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_and_offload(module: ModuleType) -> None:
                execute(module)
                _offload_sessions(module)

            spec.loader.exec_module = execute_and_offload
        return spec  # type: ignore[no-any-return]


_find = importlib.machinery.PathFinder.find_spec


def _load(spec: Any) -> ModuleType:
    module = importlib.util.module_from_spec(spec)
    if spec.name == __name__:
        sys.modules[__name__] = module
    spec.loader.exec_module(module)
    return module


_HERE = os.path.dirname(__file__)
sys.meta_path.insert(0, _Finder())

# This file hides any sitecustomize of the user's, or of their distribution's.
sys.path[:] = [folder for folder in sys.path if folder != _HERE]
if _hidden := _find(__name__, sys.path):
    _load(_hidden)
