"""Write an encoder's card and its graph without weights into `models/`. Needs torch and timm; training does not.

python scripts/trace_encoder.py timm/mobilenetv3_large_100.ra_in1k models/mobilenetv3-large
python scripts/trace_encoder.py facebook/dinov2-small models/dinov2-small
"""

import hashlib
import io
import sys
from pathlib import Path

import huggingface_hub
import msgspec
import onnx
import safetensors.torch
import timm
import torch
from torch import Tensor
from torch.nn import functional

from trainer.encoding.cards import WEIGHTS_FILE, Card

STAGES, STAGE_WEIGHT = 4, 0.3
"""Earlier stages keep the colour and texture that the last ones discard. They count for less, as noise reaches them."""


class MobileNet(torch.nn.Module):
    """Joins the last stages, each pooled, and the head."""

    def __init__(self, repository: str) -> None:
        super().__init__()
        self.network = timm.create_model(f"hf-hub:{repository}", pretrained=True)

    def forward(self, image: Tensor) -> Tensor:
        network, stages = self.network, []
        maps = network.bn1(network.conv_stem(image))
        for stage in network.blocks:
            maps = stage(maps)
            stages.append(functional.adaptive_avg_pool2d(maps, 1).flatten(1))
        last = [stages.pop(), network.forward_head(maps, pre_logits=True)]
        # The root keeps a few strong channels from drowning the rest.
        roots = [unit(vector.sign() * vector.abs().sqrt()) for vector in last]
        return torch.cat([STAGE_WEIGHT * unit(vector) for vector in stages[-STAGES:]] + roots, 1)


class Dino(torch.nn.Module):
    """DINOv2's vision transformer. Joins the class token and the mean of the patches."""

    PATCH, HEAD_WIDTH, WEIGHT = 14, 64, 1.5

    def __init__(self, checkpoint: Path) -> None:
        super().__init__()
        self.network = torch.nn.Module()
        for name, values in safetensors.torch.load_file(checkpoint).items():
            module, (*path, leaf) = self.network, name.split(".")
            for step in path:
                if not hasattr(module, step):
                    module.add_module(step, torch.nn.Module())
                module = getattr(module, step)
            module.register_parameter(leaf, torch.nn.Parameter(values))

    def forward(self, image: Tensor) -> Tensor:
        tokens = self.embed(image)
        for _, layer in sorted(self.network.encoder.layer.named_children(), key=lambda item: int(item[0])):
            tokens = tokens + self.attend(normed(tokens, layer.norm1), layer.attention) * layer.layer_scale1.lambda1
            hidden = functional.gelu(dense(normed(tokens, layer.norm2), layer.mlp.fc1))
            tokens = tokens + dense(hidden, layer.mlp.fc2) * layer.layer_scale2.lambda1
        tokens = normed(tokens, self.network.layernorm)
        return self.WEIGHT * torch.cat([unit(tokens[:, 0]), unit(tokens[:, 1:].mean(1))], 1)

    def embed(self, image: Tensor) -> Tensor:
        embeddings = self.network.embeddings
        stem, places = embeddings.patch_embeddings.projection, embeddings.position_embeddings
        patches = functional.conv2d(image, stem.weight, stem.bias, self.PATCH)
        side = round((int(places.shape[1]) - 1) ** 0.5)
        grid = places[:, 1:].reshape(1, side, side, -1).permute(0, 3, 1, 2)
        patches = patches + functional.interpolate(grid, patches.shape[2:], mode="bicubic")
        return torch.cat([embeddings.cls_token + places[:, :1], patches.flatten(2).transpose(1, 2)], 1)

    def attend(self, tokens: Tensor, attention: torch.nn.Module) -> Tensor:
        parts = list(map(attention.attention.get_submodule, ("query", "key", "value")))
        width = int(parts[0].bias.shape[0])
        joined = tokens @ torch.cat([part.weight for part in parts]).T + torch.cat([part.bias for part in parts])
        query, key, value = joined.reshape(-1, 3, width // self.HEAD_WIDTH, self.HEAD_WIDTH).permute(1, 2, 0, 3)
        mixed = (query @ key.transpose(1, 2) * self.HEAD_WIDTH**-0.5).softmax(-1) @ value
        return dense(mixed.transpose(0, 1).reshape(1, -1, width), attention.output.dense)


def dense(tokens: Tensor, layer: torch.nn.Module) -> Tensor:
    return tokens @ layer.weight.T + layer.bias


def normed(tokens: Tensor, layer: torch.nn.Module) -> Tensor:
    return functional.layer_norm(tokens, [int(layer.weight.shape[0])], layer.weight, layer.bias, 1e-6)


def unit(vector: Tensor) -> Tensor:
    return vector / (vector * vector).sum(1, keepdim=True).sqrt()


def trace(features: torch.nn.Module) -> onnx.ModelProto:
    """The graph, with each weight as an input that is named as in the checkpoint."""
    buffer = io.BytesIO()
    torch.onnx.export(
        features.eval(),
        (torch.zeros(1, 3, 224, 224),),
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
    names |= {"features": "features", "": ""}
    for node in model.graph.node:
        node.ClearField("name")
        node.input[:] = [names[name] for name in node.input]
        node.output[:] = [names.setdefault(name, f"t{len(names)}") for name in node.output]
    return model


def main(repository: str, target: Path) -> None:
    weights = Path(huggingface_hub.hf_hub_download(repository, WEIGHTS_FILE))
    card = Card(
        repository=repository,
        revision=weights.parent.name,
        sha256=hashlib.sha256(weights.read_bytes()).hexdigest(),
        license="apache-2.0",
        size=224,
        mean=timm.data.IMAGENET_DEFAULT_MEAN,
        std=timm.data.IMAGENET_DEFAULT_STD,
    )
    target.with_suffix(".toml").write_bytes(msgspec.toml.encode(card))
    onnx.save(trace(Dino(weights) if "dinov2" in repository else MobileNet(repository)), target.with_suffix(".onnxtxt"))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
