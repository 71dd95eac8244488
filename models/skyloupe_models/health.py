"""Checks of the libraries that the networks need. Each loads only what it tests, and may raise."""


def try_torch() -> str:
    import torch

    return (
        f"{torch.__version__}, {f'for CUDA {cuda}' if (cuda := torch.version.cuda) else 'no CUDA'}"
    )


def try_torchvision() -> str:
    import torch
    import torchvision

    # Its operators are compiled for one build of torch.
    torchvision.ops.nms(torch.tensor([[0.0, 0, 1, 1]]), torch.ones(1), 0.5)
    return f"{torchvision.__version__}, which fits torch"


def try_networks() -> str:
    import segment_anything  # noqa: F401
    import timm
    import transformers

    import skyloupe_models.sam.sam2  # noqa: F401

    return f"transformers {transformers.__version__}, timm {timm.__version__}"


def try_device(requested: str | None) -> str:
    import torch

    from skyloupe_models.device import choose_device

    device = choose_device(requested)
    # A GPU that is too old or too new for this torch fails only when it computes.
    pixels = torch.ones(1, 1, 3, 3, device=device)
    torch.nn.functional.conv2d(pixels, pixels).item()
    if device.type == "cuda":
        return f"CUDA, {torch.cuda.get_device_name(device)}"
    return (
        f"CPU, {torch.get_num_threads()} threads" if device.type == "cpu" else device.type.upper()
    )
