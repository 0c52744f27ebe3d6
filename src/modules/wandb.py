"""Shadows `wandb` in a sweep's task, and replaces itself with the patched package or a stub.

These modules run in users' images, so they must work on Python 3.7.
"""

import importlib.machinery
import importlib.util
import os
import sys

_here = os.path.dirname(os.path.abspath(__file__))
_elsewhere = [folder for folder in sys.path if os.path.abspath(folder) != _here]
_real = importlib.machinery.PathFinder.find_spec("wandb", _elsewhere)

# The folder of logs that W&B leaves beside a script looks like a package without an origin.
if _real and _real.loader and _real.origin:
    import _drover_wandb_patch

    _package = sys.modules["wandb"] = importlib.util.module_from_spec(_real)
    _real.loader.exec_module(_package)
    _drover_wandb_patch.install(_package)
else:
    import _drover_stand_in

    _drover_stand_in.install(sys.modules["wandb"])
