"""From a timm network to an ONNX graph of its features. This module alone needs the `tune` extra."""

import io
import warnings
from pathlib import Path
from typing import Any

import onnx
import timm
import torch

from edge_agent.errors import FalcnError
from trainer.graph_builder import OPSET
from trainer.graphs.encoders.cards import WeightsUnavailableError, named_weights
from trainer.graphs.encoders.importing import Levels, import_network

STAGES, STAGE_WEIGHT = 4, 0.3
"""Earlier stages keep the colour and texture that the last ones discard. They count for less, as noise reaches them."""


class Pooled(torch.nn.Module):  # type: ignore[misc]
    """Joins a timm network's last stages, each pooled, and what its classifier would see."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network.eval()

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        """Give the joined features of a batch of N x 3 x H x W images, as N x features."""
        network = self.network
        stages: list[torch.Tensor] = []

        def keep(stage: torch.nn.Module, inputs: object, maps: object) -> None:
            if isinstance(maps, torch.Tensor) and maps.ndim == 4:
                stages.append(torch.nn.functional.adaptive_avg_pool2d(maps, 1).flatten(1))

        hooks = [stage.register_forward_hook(keep) for stage in self._stages()]
        maps = network.forward_features(image)
        for hook in hooks:
            hook.remove()
        last = [network.forward_head(maps, pre_logits=True)]
        if stages:
            final = stages.pop()  # which the head repeats, unless it has a layer of its own
            last = [final, *last] if network.head_hidden_size != network.num_features else last
        # The root keeps a few strong channels from drowning the rest.
        roots = [unit(vector.sign() * vector.abs().sqrt()) for vector in last]
        return torch.cat([STAGE_WEIGHT * unit(vector) for vector in stages[-STAGES:]] + roots, 1)

    def _stages(self) -> list[torch.nn.Module]:
        """Those that give planar feature maps. A transformer has none."""
        network = self.network
        if isinstance(network, timm.models.MobileNetV3):
            return list(network.blocks)
        listed = getattr(network, "feature_info", [])
        if not network.pretrained_cfg.get("pool_size") or getattr(network, "output_fmt", "NCHW") != "NCHW":
            return []
        modules = dict(network.named_modules())
        return [modules[stage["module"]] for stage in listed if stage["module"] in modules]


def unit(vector: torch.Tensor) -> torch.Tensor:
    """Scale each row to length 1."""
    return vector / (vector * vector).sum(1, keepdim=True).sqrt()


def trace(features: torch.nn.Module, size: int, *, weights: bool) -> onnx.ModelProto:
    """Export a module as an ONNX graph from `image` to `features`.

    Without `weights` it takes them as inputs, and a picture of any size.
    """
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            features.eval(),
            (torch.zeros(1, 3, size, size),),
            buffer,
            input_names=["image"],
            output_names=["features"],
            dynamic_axes=None if weights else {"image": {2: "size", 3: "size"}},
            export_params=weights,
            do_constant_folding=False,
            opset_version=OPSET,
            dynamo=False,
        )
    return onnx.load_from_string(buffer.getvalue())


def timm_network(name: str, size: int | None, folder: Path | None) -> tuple[onnx.ModelProto, int]:
    """Import any of timm's pretrained networks, and give its float encoder graph and input size."""
    config = timm.get_pretrained_cfg(name) if name.partition(".")[0] in timm.list_models() else None
    if config is None or not (folder or config.has_weights):
        raise FalcnError("timm has no pretrained network of that name: `timm.list_pretrained()` lists them")
    size = size or config.input_size[-1]
    options: dict[str, Any] = {"img_size": size} if config.fixed_input_size else {}
    if folder:
        options["pretrained_cfg_overlay"] = {"file": str(named_weights(folder, name)), "custom_load": False}
    try:
        network = timm.create_model(name, pretrained=True, **options)
    except OSError as error:
        raise WeightsUnavailableError(
            f"cannot download its weights ({type(error).__name__}): check the network, or give --weights FOLDER"
        ) from error
    return import_network(trace(Pooled(network), size, weights=True), size, Levels(config.mean, config.std), pool=False)
