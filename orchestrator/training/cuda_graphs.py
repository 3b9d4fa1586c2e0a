"""Two ways to run a step on a device, given inputs on the host. Neither waits for the step to end."""

import gc
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

Step = Callable[[Sequence[Tensor]], dict[str, Tensor]]
_STEPS_BEFORE_CAPTURE = 3


def eager(step: Step, device: torch.device) -> Step:
    if device.type != "cuda":
        return lambda inputs: step([tensor.to(device) for tensor in inputs])
    # A copy from memory that is not pinned may wait for the device.
    return lambda inputs: step([tensor.pin_memory().to(device, non_blocking=True) for tensor in inputs])


@dataclass
class _Bucket:
    inputs: list[Tensor]
    outputs: dict[str, Tensor] = field(default_factory=dict)
    graph: torch.cuda.CUDAGraph | None = None
    steps: int = 0


class Graphed:
    """Replays a CUDA graph for each shape of the inputs. A step must change lasting tensors only in place.

    The graphs share their memory, and run in any order. That is safe because only their outputs are read afterwards,
    and those are copied at once.
    """

    def __init__(self, step: Step, device: torch.device) -> None:
        self._step = step
        self._device = device
        self._stream = torch.cuda.Stream(device)
        self._pool = torch.cuda.graph_pool_handle()
        self._buckets: dict[tuple[torch.Size, ...], _Bucket] = {}

    def __call__(self, inputs: Sequence[Tensor]) -> dict[str, Tensor]:
        shapes = tuple(tensor.shape for tensor in inputs)
        if shapes not in self._buckets:
            self._buckets[shapes] = _Bucket([torch.empty_like(tensor, device=self._device) for tensor in inputs])
        bucket = self._buckets[shapes]
        for fixed, tensor in zip(bucket.inputs, inputs, strict=True):
            fixed.copy_(tensor.pin_memory(), non_blocking=True)
        if bucket.steps == _STEPS_BEFORE_CAPTURE:
            self._capture(bucket)
        if bucket.graph is None:
            self._warm_up(bucket)
        else:
            bucket.graph.replay()
        bucket.steps += 1
        return {name: value.clone() for name, value in bucket.outputs.items()}

    def _warm_up(self, bucket: _Bucket) -> None:
        """Run a real step, in which the libraries set themselves up on the stream that will capture."""
        current = torch.cuda.current_stream(self._device)
        self._stream.wait_stream(current)
        with torch.cuda.stream(self._stream):
            bucket.outputs = self._step(bucket.inputs)
        current.wait_stream(self._stream)

    def _capture(self, bucket: _Bucket) -> None:
        """Record the step as a CUDA graph, without running it."""
        gc.collect()  # an earlier job's graph would break this capture if it were freed during it
        bucket.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(bucket.graph, pool=self._pool, stream=self._stream):
            bucket.outputs = self._step(bucket.inputs)
