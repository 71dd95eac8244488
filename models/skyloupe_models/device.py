"""Choosing the device, the precision and the number of threads."""

import os

import torch

from skyloupe_models.errors import ModelError


def choose_device(requested: str | None = None) -> torch.device:
    """The requested device, or else CUDA, Apple's MPS or the CPU, whichever is present first."""
    if requested is None:
        if torch.cuda.is_available():
            return torch.device("cuda")
        return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
    try:
        device = torch.device(requested.lower())
        torch.zeros(1, device=device).cpu()
    # torch reports a missing backend in several ways, depending on how it was built.
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0]
        raise ModelError(
            f"The device {requested!r} cannot be used ({cause}). Choose cpu, cuda or mps."
        ) from error
    return device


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
