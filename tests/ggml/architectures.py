"""Two layers of each kind of language model, with the names and shapes that llama.cpp expects."""

from functools import partial

from tiny_models import Exact, write_gguf, write_llama, write_qwen35

WIDTH = 256  # which every quantized type's blocks divide
HEAD = 128
EXPERTS = 8


def vectors(*names, length=WIDTH):
    return dict.fromkeys(names, (length,))


def norms(*names, length=WIDTH):
    return vectors(*(f"{name}.weight" for name in names), length=length)


def matrices(*names, shape=(WIDTH, WIDTH)):
    return {f"{name}.weight": shape for name in names}


def with_biases(shapes):
    return shapes | {
        name.replace(".weight", ".bias"): shape[:-1] or shape for name, shape in shapes.items()
    }


ATTENTION = matrices("attn_q", "attn_output") | matrices("attn_k", "attn_v", shape=(HEAD, WIDTH))
HEAD_NORMS = norms("attn_q_norm", "attn_k_norm", length=HEAD)
NORMS = norms("attn_norm", "ffn_norm")
DENSE = matrices("ffn_gate", "ffn_up", "ffn_down")
SPARSE = matrices("ffn_gate_exps", "ffn_up_exps", "ffn_down_exps", shape=(EXPERTS, WIDTH, WIDTH))
ROUTER = {"ffn_gate_inp.weight": Exact((EXPERTS, WIDTH))}
ROUTING = {"expert_count": EXPERTS, "expert_used_count": 2, "expert_feed_forward_length": WIDTH}
OUTPUT = {"output.weight": (260, WIDTH)}
LAYER_NORM = {"attention.layer_norm_epsilon": 1e-5}
WINDOW = {"attention.sliding_window": 8}
ENDS_WITH_BIASES = with_biases(norms("token_embd_norm", "output_norm")) | OUTPUT


def model(architecture, settings, *layers, **options):
    layers = layers * 2 if len(layers) == 1 else layers
    settings = {"feed_forward_length": WIDTH} | settings
    return partial(
        write_gguf, architecture=architecture, settings=settings, layers=layers, **options
    )


def gpt_oss():
    layer = with_biases(ATTENTION | SPARSE | ROUTER) | norms("attn_norm", "post_attention_norm")
    layer |= {"attn_sinks.weight": Exact((2,))}
    return model("gpt-oss", ROUTING | WINDOW, layer, shared=OUTPUT)


def gemma(architecture, settings, extra):
    layer = NORMS | ATTENTION | DENSE | norms("post_attention_norm", "post_ffw_norm")
    return model(architecture, WINDOW | settings, layer | extra)


def deepseek2():
    """Latent attention, and experts that are chosen by group beside a shared one."""
    latent, rotated, plain = 96, 32, 64
    settings = ROUTING | {
        "attention.q_lora_rank": latent,
        "attention.kv_lora_rank": latent,
        "attention.key_length": latent + rotated,
        "attention.value_length": latent,
        "attention.key_length_mla": plain + rotated,
        "attention.value_length_mla": HEAD,
        "rope.dimension_count": rotated,
        "leading_dense_block_count": 1,
        "expert_shared_count": 1,
        "expert_group_count": 4,
        "expert_group_used_count": 2,
        "expert_gating_func": 2,
        "expert_weights_scale": 2.5,
    }
    attention = NORMS | norms("attn_q_a_norm", "attn_kv_a_norm", length=latent)
    attention |= {
        "attn_q_a.weight": (latent, WIDTH),
        "attn_q_b.weight": (2 * (plain + rotated), latent),
        "attn_kv_a_mqa.weight": (latent + rotated, WIDTH),
        "attn_k_b.weight": (2, latent, plain),
        "attn_v_b.weight": (2, HEAD, latent),
        "attn_output.weight": (WIDTH, WIDTH),
    }
    experts = SPARSE | ROUTER | vectors("exp_probs_b.bias", length=EXPERTS)
    experts |= matrices("ffn_gate_shexp", "ffn_up_shexp", "ffn_down_shexp")
    return model("deepseek2", settings, attention | DENSE, attention | experts)


def bloom():
    """It has ALiBi."""
    layer = NORMS | matrices("attn_output", "ffn_up", "ffn_down")
    layer |= matrices("attn_qkv", shape=(2 * WIDTH, WIDTH))
    return model("bloom", LAYER_NORM, with_biases(layer), shared=ENDS_WITH_BIASES)


def state_space(architecture, settings, mixed, layer, heads):
    settings |= {"ssm.conv_kernel": 4, "ssm.inner_size": 2 * WIDTH, "ssm.state_size": 16}
    layer |= with_biases({"ssm_conv1d.weight": (mixed, 4)}) | norms("attn_norm")
    return model(
        architecture, settings, layer | {"ssm_out.weight": (WIDTH, 2 * WIDTH)}, heads=heads
    )


def mamba():
    inner, rank = 2 * WIDTH, 32
    layer = with_biases({"ssm_dt.weight": (inner, rank)}) | {
        "ssm_in.weight": (2 * inner, WIDTH),
        "ssm_x.weight": (rank + 2 * 16, inner),
        "ssm_a": (inner, 16),
        "ssm_d": (inner,),
    }
    return state_space("mamba", {"ssm.time_step_rank": rank}, inner, layer, heads=0)


def mamba2():
    inner, heads, groups = 2 * WIDTH, 8, 2
    mixed = inner + 2 * groups * 16
    layer = {
        "ssm_in.weight": (inner + mixed + heads, WIDTH),
        "ssm_dt.bias": (heads,),
        "ssm_a": (heads, 1),
        "ssm_d": (heads, 1),
        "ssm_norm.weight": (groups, inner // groups),
    }
    settings = {"ssm.time_step_rank": heads, "ssm.group_count": groups}
    return state_space("mamba2", settings, mixed, layer, heads)


def lfm2():
    """A short convolution, and then attention."""
    convolution = matrices("shortconv.out_proj") | {
        "shortconv.in_proj.weight": (3 * WIDTH, WIDTH),
        "shortconv.conv.weight": Exact((WIDTH, 3)),
    }
    return model(
        "lfm2",
        {"shortconv.l_cache": 3, "attention.head_count_kv": [0, 1]},
        NORMS | DENSE | convolution,
        NORMS | DENSE | ATTENTION | HEAD_NORMS,
        shared=norms("token_embd_norm") | {"output_norm.weight": None},
    )


def rwkv(architecture, settings, exact, layer):
    layer |= {f"{name}.weight": Exact(shape) for name, shape in exact.items()}
    layer |= with_biases(norms("attn_norm", "attn_norm_2", "time_mix_ln"))
    layer |= matrices(*(f"time_mix_{name}" for name in ("key", "value", "receptance", "output")))
    layer |= matrices("channel_mix_key", "channel_mix_value")
    settings |= LAYER_NORM | {"wkv.head_size": 64}
    return model(architecture, settings, layer, heads=0, shared=ENDS_WITH_BIASES)


def rwkv6():
    rank = 32
    exact = {
        f"{name}_mix_lerp_{of}": (WIDTH,)
        for name, of in [("time", "x"), ("channel", "k"), ("channel", "r")]
    }
    exact |= {
        "time_mix_lerp_fused": (5, 1, 1, WIDTH),
        "time_mix_first": (WIDTH // 64, 64),
        "time_mix_decay": (WIDTH,),
    }
    layer = matrices("time_mix_gate", "channel_mix_receptance") | {
        "time_mix_w1.weight": (5 * rank, WIDTH),
        "time_mix_w2.weight": (5, WIDTH, rank),
        "time_mix_decay_w1.weight": (rank, WIDTH),
        "time_mix_decay_w2.weight": (WIDTH, rank),
    }
    return rwkv("rwkv6", {"time_mix_extra_dim": rank, "time_decay_extra_dim": rank}, exact, layer)


def rwkv7():
    rank = 32
    kinds = ("decay", "iclr", "value_residual_mix", "gate")
    exact = vectors(*(f"time_mix_{name}" for name in ("w0", "a0", "v0", "k_k", "k_a", "r_k")))
    exact |= {"time_mix_lerp_fused": (6, 1, 1, WIDTH), "channel_mix_lerp_k": (WIDTH,)}
    layer = matrices(*(f"time_mix_{name}1" for name in "wavg"), shape=(rank, WIDTH))
    layer |= matrices(*(f"time_mix_{name}2" for name in "wavg"), shape=(WIDTH, rank))
    return rwkv("rwkv7", {f"attention.{kind}_lora_rank": rank for kind in kinds}, exact, layer)


# Each writes its model to a path.
WRITERS = {
    "llama": model("llama", {}, NORMS | ATTENTION | DENSE),
    "llama3": partial(write_llama, shared={"rope_freqs.weight": (32,)}),
    "mixtral": model("llama", ROUTING, NORMS | ATTENTION | SPARSE | ROUTER),
    "qwen3moe": model("qwen3moe", ROUTING, NORMS | ATTENTION | HEAD_NORMS | SPARSE | ROUTER),
    "qwen3vl": model(
        "qwen3vl",
        {"rope.dimension_sections": [24, 20, 20, 0], "n_deepstack_layers": 0},
        NORMS | ATTENTION | HEAD_NORMS | DENSE,
    ),
    "qwen35": write_qwen35,
    "gpt-oss": gpt_oss(),
    "gemma2": gemma("gemma2", {"attn_logit_softcapping": 2.0, "final_logit_softcapping": 3.0}, {}),
    "gemma3": gemma("gemma3", {"attention.sliding_window_pattern": 2}, HEAD_NORMS),
    "deepseek2": deepseek2(),
    "bloom": bloom(),
    "mamba": mamba(),
    "mamba2": mamba2(),
    "lfm2": lfm2(),
    "rwkv6": rwkv6(),
    "rwkv7": rwkv7(),
}
