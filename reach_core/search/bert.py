"""BERT's encoder in numpy, for embedders that are published without an ONNX graph.

The multilingual MiniLM could be had and tested only as safetensors, and no light library runs
those: onnxruntime and fastembed need a graph, model2vec runs only static models,
sentence-transformers needs PyTorch, and embed-anything 0.7 pins onnxruntime to 1.22.0.
"""

import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from reach_core.search.keywords import Floats


class Bert:
    def __init__(self, settings: Path, weights: Path) -> None:
        self._settings = json.loads(settings.read_bytes())
        if (kind := self._settings.get("model_type")) != "bert":
            raise ValueError(f"it has no ONNX graph, and is a {kind} model, not a BERT")
        self._weights = load_file(weights)

    def __call__(self, tokens: NDArray[np.int64]) -> Floats:
        """A vector for each token of one text."""
        rows = {"word": tokens, "position": np.arange(len(tokens)), "token_type": tokens * 0}
        parts = [self._weights[f"embeddings.{k}_embeddings.weight"][at] for k, at in rows.items()]
        x = self._norm("embeddings", np.asarray(sum(parts), np.float32))
        for number in range(self._settings["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            x = self._add(f"{layer}.attention.output", x, self._attend(layer, x))
            wide = _gelu(self._linear(f"{layer}.intermediate.dense", x))
            x = self._add(f"{layer}.output", x, wide)
        return x

    def _attend(self, layer: str, x: Floats) -> Floats:
        by_head = (len(x), self._settings["num_attention_heads"], -1)
        query, key, value = (
            self._linear(f"{layer}.attention.self.{part}", x).reshape(by_head).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        logits = query @ key.swapaxes(1, 2) / query.shape[-1] ** 0.5
        attention = np.exp(logits - logits.max(-1, keepdims=True))
        mixed: Floats = attention / attention.sum(-1, keepdims=True) @ value
        return mixed.swapaxes(0, 1).reshape(x.shape)

    def _add(self, name: str, x: Floats, change: Floats) -> Floats:
        return self._norm(name, x + self._linear(f"{name}.dense", change))

    def _linear(self, name: str, x: Floats) -> Floats:
        return np.asarray(x @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"])

    def _norm(self, name: str, x: Floats) -> Floats:
        spread = np.sqrt(x.var(-1, keepdims=True) + self._settings["layer_norm_eps"])
        scale, shift = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return np.asarray((x - x.mean(-1, keepdims=True)) / spread * scale + shift)


def _gelu(x: Floats) -> Floats:
    return np.asarray(0.5 * x * (1 + np.tanh(0.7978846 * (x + 0.044715 * x * x * x))))
