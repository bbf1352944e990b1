"""Models with the shapes and types of published ones, and random weights. Those decide speed."""

from dataclasses import dataclass, replace
from functools import cache, partial

import gguf
import numpy as np
import tiny_models

Type = gguf.GGMLQuantizationType

# Where a block has its f16 factors, in bytes. Any other byte may be random.
FACTORS = {Type.Q8_0: (0,), Type.Q4_K: (0, 2), Type.Q6_K: (208,)}

# Prime, so that the rows of a matrix differ.
DISTINCT_BLOCKS = 200_003


@dataclass(frozen=True)
class Llama:
    depth: int
    width: int
    hidden: int
    shares_embeddings: bool
    heads: int = 32
    key_heads: int = 8
    vocabulary: int = 128256
    architecture: str = "llama"
    head_size: int = 128
    experts: int = 0
    experts_used: int = 0


LLAMA_3_8B = Llama(depth=32, width=4096, hidden=14336, shares_embeddings=False)
LLAMA_3_2_1B = Llama(depth=16, width=2048, hidden=8192, shares_embeddings=True, head_size=64)
QUARTER_OF_QWEN3_30B = Llama(
    depth=12,
    width=2048,
    hidden=768,
    shares_embeddings=False,
    key_heads=4,
    vocabulary=151936,
    architecture="qwen3moe",
    experts=128,
    experts_used=8,
)


@cache
def random_blocks(kind):
    random = np.random.default_rng(16)
    if kind == Type.F16:
        return (random.standard_normal((DISTINCT_BLOCKS, 16)) / 64).astype("f2")
    blocks = random.integers(
        256, size=(DISTINCT_BLOCKS, gguf.GGML_QUANT_SIZES[kind][1]), dtype="u1"
    )
    for multiple, offset in zip((1, 7.5), FACTORS[kind], strict=False):  # Q4_K's mean is then 0
        blocks[:, offset : offset + 2] = np.float16([multiple * 2**-15]).view("u1")
    return blocks


def llama_tensors(model, recipe):
    """The type and shape of each. Q4_K stands for the mixture that llama.cpp calls Q4_K_M."""
    finer = Type.Q6_K if recipe == Type.Q4_K else recipe
    norm = (Type.F32, (model.width,))
    queries = (model.head_size * model.heads, model.width)
    keys = (model.head_size * model.key_heads, model.width)
    stack, suffix = ((model.experts,), "_exps") if model.experts else ((), "")
    embeddings = (model.vocabulary, model.width)
    tensors = {"token_embd": (finer, embeddings), "output_norm": norm}
    if not model.shares_embeddings:
        tensors |= {"token_embd": (recipe, embeddings), "output": (finer, embeddings)}
    edge = model.depth // 8
    for number in range(model.depth):
        is_finer = not edge <= number < model.depth - edge or (number - edge) % 3 == 2
        mixed = finer if is_finer else recipe
        layer = {
            "attn_norm": norm,
            "attn_q": (recipe, queries),
            "attn_k": (recipe, keys),
            "attn_v": (mixed, keys),
            "attn_output": (recipe, queries[::-1]),
            "ffn_norm": norm,
            f"ffn_gate{suffix}": (recipe, (*stack, model.hidden, model.width)),
            f"ffn_up{suffix}": (recipe, (*stack, model.hidden, model.width)),
            f"ffn_down{suffix}": (mixed, (*stack, model.width, model.hidden)),
        }
        if model.experts:
            layer["ffn_gate_inp"] = (Type.F32, (model.experts, model.width))
            layer |= dict.fromkeys(("attn_q_norm", "attn_k_norm"), (Type.F32, (model.head_size,)))
        tensors |= {f"blk.{number}.{name}": tensor for name, tensor in layer.items()}
    return tensors


@cache
def weights(kind, shape):
    if kind == Type.F32 and len(shape) > 1:  # a router, which must spread the tokens
        return np.random.default_rng(17).standard_normal(shape, "f4") / 64
    if kind == Type.F32:
        return np.ones(shape, "f4")
    stored = shape if kind == Type.F16 else gguf.quant_shape_to_byte_shape(shape, kind)
    return np.resize(random_blocks(kind), stored)


def write_llama(model, recipe, path):
    writer = gguf.GGUFWriter(path, model.architecture)
    tiny_models.add_tokens(writer, model.vocabulary)
    writer.add_context_length(16384)
    writer.add_block_count(model.depth)
    writer.add_embedding_length(model.width)
    writer.add_feed_forward_length(model.hidden)
    writer.add_head_count(model.heads)
    writer.add_head_count_kv(model.key_heads)
    writer.add_key_length(model.head_size)
    writer.add_value_length(model.head_size)
    if model.experts:
        writer.add_expert_count(model.experts)
        writer.add_expert_used_count(model.experts_used)
        writer.add_expert_feed_forward_length(model.hidden)
    writer.add_layer_norm_rms_eps(1e-5)
    for name, (kind, shape) in llama_tensors(model, recipe).items():
        writer.add_tensor(f"{name}.weight", weights(kind, shape), raw_dtype=kind)
    tiny_models.finish(writer)
    weights.cache_clear()


WRITERS = {
    "8B Q4_K_M": partial(write_llama, LLAMA_3_8B, Type.Q4_K),
    "8B, one layer": partial(write_llama, replace(LLAMA_3_8B, depth=1), Type.Q8_0),
    "8B Q8_0": partial(write_llama, LLAMA_3_8B, Type.Q8_0),
    "8B f16": partial(write_llama, LLAMA_3_8B, Type.F16),
    "1B Q4_K_M": partial(write_llama, LLAMA_3_2_1B, Type.Q4_K),
    "MoE Q4_K_M": partial(write_llama, QUARTER_OF_QWEN3_30B, Type.Q4_K),
    "Whisper base": partial(tiny_models.write_whisper, depths=(6, 6), tokens=220, width=512),
    "Whisper medium": partial(tiny_models.write_whisper, depths=(24, 24), tokens=220, width=1024),
}


def path_of(name, folder):
    """Writes the model unless the folder has it."""
    path = folder / name.replace(" ", "-")
    if not path.exists():
        unfinished = path.with_suffix(".part")
        WRITERS[name](path=unfinished)
        unfinished.rename(path)
    return path
