"""Converts published weights for llama.cpp and whisper.cpp. The files are kept in the build."""

import json
import re
from pathlib import Path

import gguf
import numpy as np
import tiny_models
from programs import PREFIX, run

FOLDER = PREFIX / "models"

# From the names in transformers to those in whisper.cpp, in order.
WHISPER_NAMES = {
    r"^model\.": "",
    r"layers": "blocks",
    r"self_attn": "attn",
    r"encoder_attn": "cross_attn",
    r"attn_layer_norm": "attn_ln",
    r"final_layer_norm": "mlp_ln",
    r"encoder\.layer_norm": "encoder.ln_post",
    r"decoder\.layer_norm": "decoder.ln",
    r"q_proj": "query",
    r"k_proj": "key",
    r"v_proj": "value",
    r"out_proj": "out",
    r"fc1": "mlp.0",
    r"fc2": "mlp.2",
    r"embed_positions\.weight": "positional_embedding",
    r"embed_tokens": "token_embedding",
}


class Download:
    def __init__(self, name):
        from huggingface_hub import snapshot_download

        files = ["*.json", "merges.txt", "model.safetensors"]
        self.folder = Path(snapshot_download(name, allow_patterns=files))

    def json(self, name):
        return json.loads((self.folder / f"{name}.json").read_text())

    def tokens(self):
        numbers = self.json("vocab")
        return sorted(numbers, key=numbers.get)

    def tensors(self):
        """In f32."""
        from safetensors import deserialize

        for name, tensor in sorted(deserialize((self.folder / "model.safetensors").read_bytes())):
            kind = gguf.GGMLQuantizationType[tensor["dtype"]]
            values = gguf.dequantize(np.frombuffer(tensor["data"], "u1"), kind)
            yield name, values.reshape(tensor["shape"])


def kept(name, write):
    path = FOLDER / name
    if not path.exists():
        FOLDER.mkdir(exist_ok=True)
        write(FOLDER / "unfinished")
        (FOLDER / "unfinished").rename(path)
    return path


def write_smollm2(path):
    model = Download("HuggingFaceTB/SmolLM2-135M-Instruct")
    config = model.json("config")
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(model.tokens())
    writer.add_token_merges((model.folder / "merges.txt").read_text().splitlines()[1:])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    half_head = config["hidden_size"] // config["num_attention_heads"] // 2
    for name, values in model.tensors():
        if re.search("[qk]_proj", name):  # llama.cpp rotates neighbours, and not a head's halves
            halves = values.reshape(-1, 2, half_head, values.shape[-1])
            values = halves.swapaxes(1, 2).reshape(values.shape)
        stored = values.astype("f2" if values.ndim > 1 else "f4")
        writer.add_tensor(names.get_name(name, [".weight"]), stored)
    tiny_models.finish(writer)


def smollm2(recipe):
    """As llama-quantize makes it."""

    whole = kept("smollm2-F16.gguf", write_smollm2)

    def quantize(path):
        run(PREFIX / "llama/bin/llama-quantize", whole, path, recipe, check=True)

    return kept(f"smollm2-{recipe}.gguf", quantize)


def bytes_of(token):
    """A byte-level vocabulary spells the bytes that do not print as the characters from 256 on."""
    unprintable = [byte for byte in range(256) if byte == 32 or not chr(byte).isprintable()]
    return bytes(code if code < 256 else unprintable[code - 256] for code in map(ord, token))


def write_whisper_tiny(path):
    model = Download("openai/whisper-tiny")
    tensors = {}
    for name, values in model.tensors():
        for pattern, replacement in WHISPER_NAMES.items():
            name = re.sub(pattern, replacement, name)
        if values.ndim > 1 and name.endswith("weight"):
            values = values.astype("f2")
        tensors[name] = values[:, None] if re.search(r"conv.\.bias", name) else values
    filters = np.array(model.json("preprocessor_config")["mel_filters"])
    tiny_models.write_whisper_file(path, tensors, [*map(bytes_of, model.tokens())], filters)


def whisper_tiny():
    return kept("whisper-tiny.bin", write_whisper_tiny)


def speech(sentence):
    return kept(
        "speech.wav", lambda path: run("espeak-ng", "-s", 140, "-w", path, sentence, check=True)
    )
