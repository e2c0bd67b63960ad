"""Runs small_job.py's training for GPUs on a CPU build, whose AMP is told that the device is one.

GradScaler then scales, checks and unscales for real. auto_cast sets its level, and the CPU's kernels stay in fp32.
"""

import importlib
import runpy
import sys
from types import SimpleNamespace

import paddle


class TracerOnGpu:
    def __init__(self, tracer):
        vars(self)["tracer"] = tracer
        vars(self)["_expected_place"] = SimpleNamespace(
            is_gpu_place=lambda: True, is_xpu_place=lambda: False, is_custom_place=lambda: False
        )

    def __getattr__(self, name):
        return getattr(self.tracer, name)

    def __setattr__(self, name, value):
        setattr(self.tracer, name, value)


auto_cast, grad_scaler = (importlib.import_module(f"paddle.amp.{name}") for name in ("auto_cast", "grad_scaler"))
tracer = TracerOnGpu(paddle.base.framework._dygraph_tracer())
vars(auto_cast).update(_dygraph_tracer=lambda: tracer, _is_gpu_float16_supported=lambda: True)
vars(grad_scaler).update(_dygraph_tracer=lambda: tracer)

seen: set[str] = set()
relu, scale = paddle.nn.functional.relu, paddle.amp.GradScaler.scale


def watched_relu(*arguments):
    seen.add(f"level {tracer._amp_level.name}")
    return relu(*arguments)


def watched_scale(scaler, loss):
    scaled = scale(scaler, loss)
    seen.add(f"scale {scaled.item() / loss.item():.0f}")
    return scaled


paddle.nn.functional.relu, paddle.amp.GradScaler.scale = watched_relu, watched_scale
paddle.distributed.init_parallel_env()
runpy.run_path(sys.argv[1])["train"](on_gpu=True)
print(*sorted(seen), sep=", ")
