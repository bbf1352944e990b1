"""Two layers of each kind of image encoder, as llama.cpp's projector files hold them."""

import gguf
import numpy as np
from architectures import matrices, norms, with_biases
from tiny_models import WIDTH, Exact, finish, random_weights

PATCH = 14
SIDE = 8 * PATCH
SQUARE = (WIDTH, WIDTH)


def write_encoder(path, projector, layer, shapes, settings):
    writer = gguf.GGUFWriter(path, "clip")
    writer.add_clip_has_vision_encoder(True)
    writer.add_clip_projector_type(projector)
    usual = {
        "image_size": SIDE,
        "patch_size": PATCH,
        "embedding_length": WIDTH,
        "feed_forward_length": WIDTH,
        "projection_dim": WIDTH,
        "block_count": 2,
        "attention.head_count": 4,
    }
    for key, value in (usual | settings).items():
        writer.add_uint32(f"clip.vision.{key}", value)
    writer.add_vision_attention_layernorm_eps(1e-6)
    writer.add_vision_image_mean([0.5] * 3)
    writer.add_vision_image_std([0.5] * 3)
    names = "attn_q", "attn_k", "attn_v", "attn_out", "ffn_up", "ffn_down", *layer
    block = with_biases(matrices(*names, shape=SQUARE) | norms("ln1", "ln2", length=WIDTH))
    for number in range(2):
        shapes = shapes | {f"v.blk.{number}.{name}": shape for name, shape in block.items()}
    for name, values in random_weights(shapes):
        writer.add_tensor(name, values)
    finish(writer)


PATCHES = {"v.patch_embd.weight": Exact((WIDTH, 3, PATCH, PATCH))}
LAST_NORM = with_biases(norms("v.post_ln", length=WIDTH))


def write_gemma3(path):
    """Learned positions, and a pool."""
    shapes = PATCHES | LAST_NORM | norms("mm.soft_emb_norm", length=WIDTH)
    shapes |= {
        "v.patch_embd.bias": (WIDTH,),
        "v.position_embd.weight": Exact(((SIDE // PATCH) ** 2, WIDTH)),
        "mm.input_projection.weight": SQUARE,
    }
    write_encoder(path, "gemma3", (), shapes, {"projector.scale_factor": 2})


def write_qwen25vl(path):
    """Rope in two directions, attention in windows, and images of any size."""
    shapes = PATCHES | LAST_NORM | {"v.patch_embd.weight.1": PATCHES["v.patch_embd.weight"]}
    shapes |= with_biases({"mm.0.weight": (4 * WIDTH,) * 2, "mm.2.weight": (WIDTH, 4 * WIDTH)})
    write_encoder(path, "qwen2.5vl_merger", ("ffn_gate",), shapes, {"n_wa_pattern": 2})


def write_pixtral(path):
    """Rope on each half of a head, merged patches, and a token after each row."""
    shapes = PATCHES | norms("v.pre_ln", "mm.input_norm", length=WIDTH)
    shapes |= matrices("mm.1", "mm.2", shape=SQUARE)
    shapes |= {"mm.patch_merger.weight": (WIDTH, 4 * WIDTH), "v.token_embd.img_break": (WIDTH,)}
    write_encoder(path, "pixtral", ("ffn_gate",), shapes, {"spatial_merge_size": 2})


ENCODERS = {"gemma3": write_gemma3, "qwen2.5vl": write_qwen25vl, "pixtral": write_pixtral}


def write_image(path):
    pixels = np.random.default_rng(3).integers(256, size=(170, 230, 3), dtype="u1")
    path.write_bytes(b"P6 230 170 255\n" + pixels.tobytes())
