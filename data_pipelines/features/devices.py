"""Whether torch can use this machine's GPU, and which errors are the GPU's and not a model's."""

import platform
import re
import warnings

import torch

from data_pipelines.errors import one_line

_WHEELS = "https://pytorch.org/get-started/locally/"
_MISPLACED_TENSOR = re.compile(r"on the same device|when checking argument|(?:Input|weight) type \(")
_GPU_LIBRARY = re.compile(r"CUDA|cuda runtime|(?i:cudnn|cublas|cusparse|cusolver|cufft|curand)|NVIDIA|NVML|NCCL")


def why_unsupported() -> str | None:
    """Say why this torch cannot use this machine's GPUs, and what to install. Return None if nothing shows that."""
    ours = f"torch {torch.__version__}"
    if platform.system() == "Darwin":
        return "it is Apple's, and treesweep trains only on CPUs and NVIDIA's GPUs. There is nothing to install"
    if not torch.backends.cuda.is_built():
        return f"{ours} was built without CUDA. For an NVIDIA GPU, install a CUDA build from {_WHEELS}"
    with warnings.catch_warnings(record=True, action="always") as caught:
        if not torch.cuda.is_available():
            cause = f" ({one_line(caught[0].message, 160)})" if caught else ""
            return (
                f"{ours} finds no driver that serves CUDA {torch.version.cuda}{cause}. Update NVIDIA's driver, or "
                f"install a torch for the CUDA version that `nvidia-smi` shows, from {_WHEELS}"
            )
        built_for = [int(found[1]) for name in torch.cuda.get_arch_list() if (found := re.match(r"sm_(\d+)", name))]
        for index in range(torch.cuda.device_count()):
            major, minor = torch.cuda.get_device_capability(index)
            if 10 * major + minor < min(built_for, default=0):
                return (
                    f"the {torch.cuda.get_device_name(index)} has compute capability {major}.{minor}, and {ours} needs "
                    f"{min(built_for) / 10}. Install a torch for an older CUDA, such as 12.6, from {_WHEELS}"
                )
    return None


def why_unusable() -> str | None:
    """Try each GPU, and say why one cannot be used. Return None if all can."""
    try:
        if cause := why_unsupported():
            return cause
        for index in range(torch.cuda.device_count()):
            ones = torch.ones(1, 1, 8, 8, device=torch.device("cuda", index))
            torch.conv2d(ones @ ones, ones).item()  # loads cuBLAS and cuDNN
    except Exception as error:
        return f"a first computation on it failed ({one_line(error, 160)}). See what `nvidia-smi` says of it"
    return None


def use_full_precision() -> None:
    """Turn TF32 off. By default, recent cards would keep only 10 bits in a convolution."""
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_tf32 = False


def best_device() -> torch.device:
    """Return a GPU if torch can use one, and otherwise the CPU."""
    if why_unusable():
        return torch.device("cpu")
    use_full_precision()
    return torch.device("cuda")


def is_gpu_fault(error: BaseException | None) -> bool:
    """Whether an error came from a GPU or its libraries. Those outlast a trial, so a new process may do better."""
    if error is None or isinstance(error, NotImplementedError) or _MISPLACED_TENSOR.search(str(error)):
        return False
    is_torchs = isinstance(error, RuntimeError | torch.cuda.DeferredCudaCallError)
    return bool(is_torchs and _GPU_LIBRARY.search(str(error))) or is_gpu_fault(error.__cause__)
