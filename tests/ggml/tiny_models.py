"""A few narrow layers of random weights. The programs' own CPU gives the right values."""

import re
import struct
import wave

import gguf
import numpy as np

WIDTH = 128
HIDDEN = 256


class Exact(tuple):
    """The shape of a weight that converters leave in f32."""


def random_weights(shapes):
    """Sized so that activations stay near 1. Matrices are f16, as converters leave them."""
    random = np.random.default_rng(14)
    for name, shape in shapes.items():
        noise = random.standard_normal(shape, np.float32)
        if re.search(r"(norm|norm_2|ln|ln[12]|ln_post)\.weight$", name):
            yield name, 1 + noise / 8
        elif name.endswith("ssm_a"):
            yield name, -np.exp(noise)
        elif name == "rope_freqs.weight":
            yield name, np.exp(noise)
        elif not name.endswith("weight") or "ssm_conv1d" in name or isinstance(shape, Exact):
            yield name, noise / 4
        else:
            inputs = np.prod(shape[1:]) if "conv" in name else shape[-1]
            yield name, (noise / np.sqrt(inputs)).astype("f2")


def finish(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def add_tokens(writer, count):
    """All bytes, or else those of ASCII and then words that no text is cut into.

    llama-server refuses to answer with bytes that are not UTF-8, and a random model may choose any.
    """
    byte_count = 256 if count == 260 else 128
    tokens = ["<unk>", "<s>", "</s>", "▁", *(f"<0x{byte:02X}>" for byte in range(byte_count))]
    words = [f"[{number}]" for number in range(len(tokens), count)]
    kinds = gguf.TokenType
    writer.add_tokenizer_model("llama")
    writer.add_add_space_prefix(False)
    writer.add_token_list(tokens + words)
    first_kinds = [kinds.UNKNOWN, kinds.CONTROL, kinds.CONTROL, kinds.NORMAL]
    writer.add_token_types(first_kinds + [kinds.BYTE] * byte_count + [kinds.NORMAL] * len(words))


def write_gguf(
    path, architecture, settings, layers, heads=2, quantization=None, shared=None, vocabulary=260
):
    """Each key head serves two query heads. A `shared` shape of None leaves that tensor out."""
    writer = gguf.GGUFWriter(path, architecture)
    add_tokens(writer, vocabulary)
    (width,) = layers[0]["attn_norm.weight"]
    usual = {
        "block_count": len(layers),
        "context_length": 1024,
        "embedding_length": width,
        "feed_forward_length": HIDDEN,
        "attention.head_count": heads,
        "attention.head_count_kv": heads // 2,
        "attention.layer_norm_rms_epsilon": 1e-5,
    }
    if heads:
        usual |= dict.fromkeys(("attention.key_length", "attention.value_length"), width // heads)
    adders = {list: writer.add_array, int: writer.add_uint32, float: writer.add_float32}
    for key, value in (usual | settings).items():
        adders[type(value)](f"{architecture}.{key}", value)

    shapes = {"token_embd.weight": (vocabulary, width), "output_norm.weight": (width,)}
    shapes = {name: shape for name, shape in (shapes | (shared or {})).items() if shape}
    for number, layer in enumerate(layers):
        shapes |= {f"blk.{number}.{name}": shape for name, shape in layer.items()}
    for name, values in random_weights(shapes):
        if quantization and values.dtype == "f2":
            kind = gguf.GGMLQuantizationType[quantization]
            writer.add_tensor(name, gguf.quants.quantize(values.astype("f4"), kind), raw_dtype=kind)
        else:
            writer.add_tensor(name, values)
    finish(writer)


FEED_FORWARD = {
    "attn_norm.weight": (WIDTH,),
    "ffn_gate.weight": (HIDDEN, WIDTH),
    "ffn_up.weight": (HIDDEN, WIDTH),
    "ffn_down.weight": (WIDTH, HIDDEN),
}
ATTENTION = {
    "attn_q.weight": (WIDTH, WIDTH),
    "attn_k.weight": (WIDTH // 2, WIDTH),
    "attn_v.weight": (WIDTH // 2, WIDTH),
    "attn_output.weight": (WIDTH, WIDTH),
}


def write_llama(path, depth=2, context=1024, **options):
    layer = FEED_FORWARD | ATTENTION | {"ffn_norm.weight": (WIDTH,)}
    write_gguf(path, "llama", {"context_length": context}, [layer] * depth, **options)


def write_qwen35(path):
    """A delta-net layer, which writes in place, and then one of gated attention."""
    state, key_heads, value_heads = 32, 1, 2
    inner = state * value_heads
    mixed = 2 * state * key_heads + inner
    settings = {
        "full_attention_interval": 2,
        "rope.dimension_count": 16,
        "rope.dimension_sections": [3, 3, 2, 0],
        "ssm.conv_kernel": 4,
        "ssm.state_size": state,
        "ssm.group_count": key_heads,
        "ssm.time_step_rank": value_heads,
        "ssm.inner_size": inner,
    }
    delta_net = {
        "attn_qkv.weight": (mixed, WIDTH),
        "attn_gate.weight": (inner, WIDTH),
        "ssm_conv1d.weight": (mixed, 4),
        "ssm_alpha.weight": (value_heads, WIDTH),
        "ssm_beta.weight": (value_heads, WIDTH),
        "ssm_a": (value_heads,),
        "ssm_dt.bias": (value_heads,),
        "ssm_norm.weight": (state,),
        "ssm_out.weight": (WIDTH, inner),
    }
    gated = ATTENTION | {
        "attn_q.weight": (2 * WIDTH, WIDTH),
        "attn_q_norm.weight": (WIDTH // 2,),
        "attn_k_norm.weight": (WIDTH // 2,),
    }
    both = FEED_FORWARD | {"post_attention_norm.weight": (WIDTH,)}
    write_gguf(path, "qwen35", settings, [both | delta_net, both | gated])


def whisper_shapes(vocabulary, frames, length, mels, width, depths):
    def affine(name, outputs=width, *inputs):
        return {f"{name}.weight": (outputs, *inputs), f"{name}.bias": (outputs,)}

    def attention(name):
        shapes = affine(f"{name}_ln") | {f"{name}.key.weight": (width, width)}
        for part in ("query", "value", "out"):
            shapes |= affine(f"{name}.{part}", width, width)
        return shapes

    def block(name):
        shapes = attention(f"{name}.attn") | affine(f"{name}.mlp_ln")
        shapes |= affine(f"{name}.mlp.0", 4 * width, width)
        return shapes | affine(f"{name}.mlp.2", width, 4 * width)

    encoder, decoder = {}, {}
    for number in range(depths[0]):
        encoder |= block(f"encoder.blocks.{number}")
    for name in (f"decoder.blocks.{number}" for number in range(depths[1])):
        decoder |= block(name) | attention(f"{name}.cross_attn")
    return {
        "encoder.positional_embedding": (frames, width),
        "encoder.conv1.weight": (width, mels, 3),
        "encoder.conv1.bias": (width, 1),
        "encoder.conv2.weight": (width, width, 3),
        "encoder.conv2.bias": (width, 1),
        **encoder,
        **affine("encoder.ln_post"),
        "decoder.positional_embedding": (length, width),
        "decoder.token_embedding.weight": (vocabulary, width),
        **decoder,
        **affine("decoder.ln"),
    }


def write_whisper_file(path, tensors, words, filters):
    """In whisper.cpp's own format. `tensors` maps its names to arrays."""

    def integers(*values):
        return struct.pack(f"<{len(values)}i", *values)

    with path.open("wb") as file:
        file.write(b"lmgg" + integers(len(tensors["decoder.token_embedding.weight"])))
        for side in ("encoder", "decoder"):
            context, width = tensors[f"{side}.positional_embedding"].shape
            depth = sum(name.startswith(side) and name.endswith("mlp.0.bias") for name in tensors)
            file.write(integers(context, width, width // 64, depth))
        file.write(integers(len(filters), 1, *filters.shape) + filters.astype("f4").tobytes())
        file.write(integers(len(words)) + b"".join(integers(len(w)) + w for w in words))
        for name, values in tensors.items():
            file.write(integers(values.ndim, len(name), values.dtype == "f2", *values.shape[::-1]))
            file.write(name.encode() + values.tobytes())


def write_whisper(path, depths=(1, 1), tokens=8, width=WIDTH):
    """With an English-only vocabulary's size.

    `depths` are the encoder's and the decoder's. Its context ends a transcript at `tokens`.
    """
    vocabulary, frames, length, mels, bins = 51864, 1500, 2 * (tokens + 4), 80, 201
    tensors = dict(random_weights(whisper_shapes(vocabulary, frames, length, mels, width, depths)))
    words = [b" ", *(f" w{number}".encode() for number in range(50255))]
    write_whisper_file(path, tensors, words, np.eye(mels, bins))


def write_sound(path):
    """Two seconds of a rising tone."""
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes((8000 * np.sin(np.arange(32000) ** 2 / 5e4)).astype("<i2").tobytes())
