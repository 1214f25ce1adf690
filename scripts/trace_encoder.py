"""Write an encoder's card and its graph without weights into `models/`. Needs the `tune` extra; training does not.

    python scripts/trace_encoder.py timm/mobilenetv3_large_100.ra_in1k models/mobilenetv3-large --processor "AMD EPYC"

Where the hub does not give the weights, `--random` stands in for them. They cost the same, and the card pins nothing.
"""

import argparse
import hashlib
import time
import timeit
from pathlib import Path

import huggingface_hub
import msgspec
import numpy as np
import onnx
import safetensors.torch
import timm
import torch
from torch import Tensor
from torch.nn import functional

from edge_agent.runtime import load_graph
from trainer.graphs.encoders.cards import WEIGHTS_FILE, Card, Cost
from trainer.graphs.encoders.pretrained import build_network
from trainer.graphs.encoders.tracing import Pooled, trace, unit
from trainer.graphs.graph_optimization import optimize
from trainer.graphs.quantization import quantize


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


def scrambled(network: torch.nn.Module) -> torch.nn.Module:
    """A fresh network has many equal weights, which the exporter would merge into one."""
    for values in network.state_dict().values():
        if values.ndim > 1:
            values.normal_(0, values[0].numel() ** -0.5)
        elif values.is_floating_point():
            values.uniform_(0.5, 1)
    return network


def graph_text(features: torch.nn.Module) -> str:
    """The graph, with each weight as an input that is named as in the checkpoint."""
    model = trace(features, 224, weights=False)
    names = {value.name: value.name.removeprefix("network.") for value in model.graph.input}
    for value in model.graph.input:
        value.name = names[value.name]
    names |= {"features": "features", "": ""}
    for node in model.graph.node:
        node.ClearField("name")
        node.input[:] = [names[name] for name in node.input]
        node.output[:] = [names.setdefault(name, f"t{len(names)}") for name in node.output]
    return onnx.printer.to_text(model)


def measure(text: str, checkpoint: bytes, card: Card, processor: str) -> Cost:
    stored = quantize(optimize(build_network(text, checkpoint, card, card.size)))
    graph, picture = (
        load_graph(stored),
        np.random.default_rng(0).integers(256, size=(1, card.size, card.size, 3), dtype="u1"),
    )
    seconds = min(timeit.repeat(lambda: graph(picture=picture), timer=time.process_time, repeat=20, number=1))
    return Cost(round(1000 * seconds, 1), round(len(stored) / 1e6, 1), processor)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repository")
    parser.add_argument("target", type=Path)
    parser.add_argument("--processor", required=True, help="this machine's, for the card's cost")
    parser.add_argument("--random", action="store_true")
    args = parser.parse_args()

    path = None if args.random else Path(huggingface_hub.hf_hub_download(args.repository, WEIGHTS_FILE))
    if "dinov2" in args.repository:
        features, size, license_ = Dino(path), 224, "apache-2.0"
        mean, std = timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD
    else:
        features = Pooled(scrambled(timm.create_model(args.repository.removeprefix("timm/"))))
        config = features.network.pretrained_cfg
        size, license_, mean, std = config["input_size"][-1], config["license"], config["mean"], config["std"]
    checkpoint = path.read_bytes() if path else safetensors.torch.save(features.network.state_dict())
    pins = {"revision": path.parent.name, "sha256": hashlib.sha256(checkpoint).hexdigest()} if path else {}
    card = Card(repository=args.repository, license=license_, size=size, mean=mean, std=std, **pins)
    text = graph_text(features)
    card = msgspec.structs.replace(card, cost=measure(text, checkpoint, card, args.processor))
    args.target.with_suffix(".onnxtxt").write_text(text, "utf-8")
    args.target.with_suffix(".toml").write_bytes(msgspec.toml.encode(card))


if __name__ == "__main__":
    main()
