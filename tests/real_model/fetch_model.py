"""Downloads SmolLM2-135M-Instruct (Hugging Face, Apache-2.0) and converts it for llama.cpp."""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy the weights' bfloat16)
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file

folder = Path(snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", ignore_patterns=["*/*"]))
config = json.loads((folder / "config.json").read_bytes())
tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}

writer = gguf.GGUFWriter(sys.argv[1], "llama")
writer.add_block_count(config["num_hidden_layers"])
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_head_count(heads["q_proj"])
writer.add_head_count_kv(heads["k_proj"])
writer.add_rope_freq_base(config["rope_theta"])
writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

vocabulary = tokenizer["model"]["vocab"]
tokens = sorted(vocabulary, key=vocabulary.get)
special = {each["content"] for each in tokenizer["added_tokens"]}
writer.add_tokenizer_model("gpt2")
writer.add_tokenizer_pre("smollm")
writer.add_token_list(tokens)
writer.add_token_types(
    [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
)
gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
for name, weights in load_file(folder / "model.safetensors").items():
    if count := heads.get(name.split(".")[-2]):
        # llama.cpp rotates neighbouring rows of a head, where the original pairs its two halves.
        halves = weights.reshape(count, 2, -1, weights.shape[1])
        weights = halves.swapaxes(1, 2).reshape(weights.shape)
    precision = "float16" if weights.ndim == 2 else "float32"
    writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weights.astype(precision))

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
