"""A sentence embedder that runs in this process, from Hugging Face or from a folder."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnxruntime  # type: ignore[import-untyped]
from huggingface_hub import (
    constants,
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    try_to_load_from_cache,
)
from huggingface_hub.errors import HfHubHTTPError
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from reach_core.search.bert import Bert
from reach_core.search.keywords import Floats

_MAX_TOKENS = 128  # what such models are trained on; it also bounds the time of a search
# The layouts in which models are published, quickest first.
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.safetensors")
# English vocabularies have about 30,000 tokens, and multilingual ones over 100,000.
_MULTILINGUAL_VOCABULARY = 100_000

Encoder = Callable[[NDArray[np.int64]], Floats]


class LocalModel:
    """Making one may download it. Everything here blocks."""

    def __init__(self, name: str) -> None:
        tokenizer = Tokenizer.from_file(_fetch(name, "tokenizer.json"))
        tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=_MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        self.multilingual = self._tokenizer.get_vocab_size() > _MULTILINGUAL_VOCABULARY
        weights = _fetch(name, *_WEIGHTS)
        self.version = f"{weights.resolve()} {weights.stat().st_mtime}"
        is_graph = weights.suffix == ".onnx"
        self._encode = _graph(weights) if is_graph else Bert(_fetch(name, "config.json"), weights)

    def embed(self, texts: Sequence[str]) -> Floats:
        """One at a time: in a quantized batch, each text's vector depends on the others."""
        tokens = (np.array(self._tokenizer.encode(text).ids, np.int64) for text in texts)
        return np.stack([self._encode(each).mean(0) for each in tokens])


def _fetch(name: str, *choices: str) -> Path:
    """The first of these files that the model has. Once one is here, the network is not asked."""
    is_folder = Path(name).is_dir()
    for file in choices:
        path = Path(name, file) if is_folder else try_to_load_from_cache(name, file)
        if isinstance(path, str | Path) and Path(path).is_file():
            return Path(path)
    for file in () if is_folder else choices:
        try:
            # With no network this fails at once; a download would retry, aloud, for half a minute.
            get_hf_file_metadata(hf_hub_url(name, file), timeout=constants.HF_HUB_ETAG_TIMEOUT)
        except HfHubHTTPError:
            continue
        return Path(hf_hub_download(name, file))
    raise FileNotFoundError(f"could not get {' or '.join(choices)} from {name}")


def _graph(file: Path) -> Encoder:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # more would spin, and take the event loop's core
    session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    wanted = [each.name for each in session.get_inputs()]

    def encode(tokens: NDArray[np.int64]) -> Floats:
        row = tokens[np.newaxis]
        given = {"input_ids": row, "attention_mask": np.ones_like(row), "token_type_ids": row * 0}
        return np.asarray(session.run(None, {name: given[name] for name in wanted})[0][0])

    return encode
