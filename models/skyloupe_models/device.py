"""Choosing the device, the precision and the number of threads."""

import gc
import os
import re

import torch

from skyloupe_models.errors import ModelError


def choose_device(requested: str | None = None) -> torch.device:
    """The requested device, or else CUDA, Apple's MPS or the CPU, whichever first works."""
    if requested is None:
        if torch.cuda.is_available() and fits_card():
            return torch.device("cuda")
        return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
    try:
        device = torch.device(requested.lower())
        torch.zeros(1, device=device).cpu()
    # torch reports a missing backend in several ways, depending on how it was built.
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0]
        raise ModelError(
            "The device {requested!r} cannot be used ({cause}). Choose cpu, cuda or mps.",
            requested=requested,
            cause=cause,
        ) from error
    return device


def cuda_build() -> str | None:
    """The version of CUDA that torch was built for."""
    return torch.version.cuda


def fits_card() -> bool:
    """False if torch has no code for the NVIDIA card, which would fail only when it computes."""
    if not (cuda_build() and torch.cuda.is_available()):
        return True
    card = torch.cuda.get_device_capability()
    built = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    # Machine code runs within its major version. The driver compiles `compute` for any later card.
    return not built or any(
        (int(major), int(minor)) <= card and (kind == "compute" or int(major) == card[0])
        for kind, major, minor in built
    )


def release_gpu_memory() -> None:
    """Gives the memory of tensors that are no longer used back to other processes."""
    gc.collect()
    torch.cuda.empty_cache()


def fast_precision(device: torch.device) -> torch.dtype | None:
    """The dtype for mixed precision, or None if the hardware would only emulate it, slowly."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    # Older versions cannot tell.
    capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    if device.type == "cpu" and capabilities.get("avx512_bf16"):
        return torch.bfloat16
    return None


def use_threads(count: int) -> int:
    """Sets torch's number of threads, and returns the previous number."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    return before


def device_of(net: torch.nn.Module) -> torch.device:
    return next(net.parameters()).device


def leave_one_core() -> None:
    torch.set_num_threads(max(1, min(torch.get_num_threads(), (os.cpu_count() or 1) - 1)))


def seed_weights(seed: int) -> None:
    torch.manual_seed(seed)
