"""Write a timm network's card and its graph without weights, for `models/`. Needs torch and timm; training does not.

python -m trainer.encoding.tracing mobilenetv3_large_100.ra_in1k models/mobilenetv3-large
"""

import hashlib
import io
import sys
from pathlib import Path
from typing import Any

import huggingface_hub
import msgspec
import onnx
import timm
import torch

from trainer.encoding.cards import WEIGHTS_FILE, Card

STAGE_WEIGHT = 0.3
"""Earlier stages keep the colour and texture that the last ones discard. They count for less, as noise reaches them."""
STAGES = 4


class Features(torch.nn.Module):  # type: ignore[misc]
    """A MobileNet or EfficientNet that gives one vector: its last stages, each pooled, and its head."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Any) -> Any:
        network, stages = self.network, []
        x = network.bn1(network.conv_stem(image))
        for stage in network.blocks:
            x = stage(x)
            stages.append(_pooled(x))
        if isinstance(network, timm.models.EfficientNet):
            last = [_pooled(network.bn2(network.conv_head(x)))]
        else:
            last = [stages.pop(), network.forward_head(x, pre_logits=True)]
        # The root keeps a few strong channels from drowning the rest.
        roots = [_unit(vector.sign() * vector.abs().sqrt()) for vector in last]
        return torch.cat([STAGE_WEIGHT * _unit(vector) for vector in stages[-STAGES:]] + roots, 1)


def _pooled(maps: Any) -> Any:
    return torch.nn.functional.adaptive_avg_pool2d(maps, 1).flatten(1)


def _unit(vector: Any) -> Any:
    return vector / (vector * vector).sum(1, keepdim=True).sqrt()


def trace(network: Any) -> onnx.ModelProto:
    """The graph, with each weight as an input that is named as in the checkpoint."""
    buffer = io.BytesIO()
    torch.onnx.export(
        Features(network).eval(),
        (torch.zeros(1, 3, 128, 128),),
        buffer,
        input_names=["image"],
        output_names=["features"],
        dynamic_axes={"image": {2: "size", 3: "size"}},
        export_params=False,
        do_constant_folding=False,
        opset_version=17,
        dynamo=False,
    )
    model = onnx.load_from_string(buffer.getvalue())
    names = {value.name: value.name.removeprefix("network.") for value in model.graph.input}
    for value in model.graph.input:
        value.name = names[value.name]
    names |= {"features": "features"}
    for node in model.graph.node:
        node.name = ""
        node.input[:] = [names[name] for name in node.input]
        node.output[:] = [names.setdefault(name, f"t{len(names)}") for name in node.output]
    return model


def main(checkpoint: str, target: Path) -> None:
    repository = f"timm/{checkpoint}"
    network = timm.create_model(f"hf-hub:{repository}", pretrained=True)
    weights = Path(huggingface_hub.hf_hub_download(repository, WEIGHTS_FILE))
    card = Card(
        repository=repository,
        revision=weights.parent.name,
        sha256=hashlib.sha256(weights.read_bytes()).hexdigest(),
        license=network.pretrained_cfg.get("license", "apache-2.0"),
        size=network.pretrained_cfg["input_size"][-1],
        mean=network.pretrained_cfg["mean"],
        std=network.pretrained_cfg["std"],
    )
    target.with_suffix(".toml").write_bytes(msgspec.toml.encode(card))
    onnx.save(trace(network), target.with_suffix(".onnxtxt"))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
