"""What a compiled function must keep of PyTorch's meaning, and ops that run locally."""

import math
import warnings

import pytest
import torch
from compiling import assert_agrees, compiled, counting
from tiny_networks import Vit
from torch.autograd import forward_ad

import gpud
from gpud.torch import LocalOpsWarning


def test_mutated_inputs_and_buffers():
    def function(norm, x):
        x[1:].mul_(2)
        return norm(x)

    ours, theirs, fast = torch.nn.BatchNorm1d(3), torch.nn.BatchNorm1d(3), compiled(function)
    x = torch.randn(4, 3)
    y = x.clone()
    for _ in range(3):
        with counting() as counts:
            torch.testing.assert_close(fast(ours, x), function(theirs, y))
        torch.testing.assert_close((x, ours.state_dict()), (y, theirs.state_dict()))
    assert counts["round_trips"] == 1


def test_results_have_pytorchs_layout_and_share_memory_as_there():
    def function(x):
        y = x + 1
        return x[1:].T, y, y[1], (x * 2).T, x.clone()

    x = torch.randn(3, 4)
    actual, expected = compiled(function, dynamic=True)(x), function(x)
    assert [each.stride() for each in actual] == [each.stride() for each in expected]
    x += 1
    for results in (actual, expected):
        results[1].mul_(3)
    torch.testing.assert_close(actual, expected)


def test_only_the_part_that_is_returned_comes_back():
    fast, x = compiled(lambda x: (x + 1)[:, -1]), torch.randn(8, 4096)
    with counting() as counts:
        torch.testing.assert_close(fast(x), x[:, -1] + 1)
    assert counts["bytes_received"] < x.nbytes / 50


def test_numbers_that_change():
    def function(x, count, scale):
        return x[:count].repeat(count, 1) * scale / x.shape[0], count * x.shape[1]

    fast = compiled(function, dynamic=True)
    for rows, count, scale in ((5, 2, 0.5), (6, 3, 0.5), (6, 3, -2.0), (5, 4, math.pi)):
        assert_agrees(fast, function, torch.randn(rows, 7), count, scale)


def test_missing_ops_run_here_and_are_named_once():
    weight = torch.nn.Parameter(torch.randn(256, 256))

    def function(x):
        first, second = torch.lgamma(x.exp()), torch.digamma(x.abs() + 1)
        return (first + second) @ (weight * 2).T

    fast, x = compiled(function), torch.randn(2, 256)
    with pytest.warns(LocalOpsWarning, match="aten.digamma.*aten.lgamma") as told:
        assert_agrees(fast, function, x, tolerance=1e-3)
    assert sum(each.category is LocalOpsWarning for each in told) == 1
    with counting() as counts:
        assert_agrees(fast, function, x, tolerance=1e-3)
    assert counts["round_trips"] == 2
    assert counts["bytes_received"] < weight.nbytes / 10
    assert_agrees(compiled(lambda x: x.lgamma()), torch.lgamma, x)


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda x: torch.nn.functional.max_pool2d(x + 1, 2, return_indices=True), "first result"),
        (lambda x: (x + 1).view(-1, *[1] * 32).permute(32, *range(32)).flatten() * 2, "32"),
        (lambda x: torch.fft.rfft(x + 1).abs() * 2, "complex64"),
        (lambda x: (x + 1)[1:].as_strided((3, 3), (5, 2), 2) * 2, "memory"),
        (lambda x: x[x > 0].sum() * 2, "depends on values"),
    ],
    ids=["indices", "rank", "dtype", "layout", "mask"],
)
def test_calls_that_gpud_cannot_make_run_here(function, reason):
    fast = compiled(function)
    with pytest.warns(LocalOpsWarning, match=reason):
        assert_agrees(fast, function, torch.randn(2, 16, 16), tolerance=1e-4)
    assert_agrees(fast, function, torch.randn(2, 16, 16), tolerance=1e-4)


def test_as_strided_sees_the_memory_around_a_view_that_was_written():
    def function(x):
        x[0] = 5
        made = torch.slice_scatter((x + 1)[1:], x[:1], 0, 0, 1)
        return [each.as_strided((3,), (2,), 1) * 2 for each in (x, made, made[1])]

    x = torch.randn(5, 3)
    with pytest.warns(LocalOpsWarning, match="memory"):
        torch.testing.assert_close(compiled(function)(x.clone()[1:]), function(x[1:]))


def resized(x):
    return x * torch.nn.functional.interpolate(x[..., :2], 4)


def test_derivatives_that_the_graph_takes_itself():
    def forward(x):
        with forward_ad.dual_level():
            return forward_ad.unpack_dual(resized(forward_ad.make_dual(x, x))).tangent

    def transformed(x):
        return torch.func.grad(lambda y: resized(y).sum())(x)

    def backward(x):
        return torch.autograd.grad(resized(x).sum(), x)[0].detach()

    x = torch.randn(1, 1, 4, 4)
    for function in (forward, transformed):
        assert_agrees(compiled(function), function, x)
    if hasattr(torch._dynamo.config, "trace_autograd_ops"):
        with torch.enable_grad(), torch._dynamo.config.patch(trace_autograd_ops=True):
            assert_agrees(compiled(backward), backward, x.requires_grad_())


def test_random_numbers_follow_pytorchs_seed():
    def function(x):
        noisy = torch.bernoulli(x.sigmoid()) + torch.randn(8)
        # Only the first call finds that this must run here, and then it starts over.
        return torch.nn.functional.max_pool1d(noisy, 2, return_indices=True)

    fast, x, results = compiled(function), torch.randn(1, 8), []
    warnings.simplefilter("ignore", LocalOpsWarning)
    for each in (fast, function):
        torch.manual_seed(1)
        results.append([each(x), each(x)])
    torch.testing.assert_close(*results)


def test_with_gradients_on_it_runs_remotely_and_refuses_to_go_backward():
    vit, (x,) = Vit().eval(), Vit.inputs()

    def model(images):
        return vit(torch.nn.functional.interpolate(images * vit.token[0, 0, 0], 32, mode="bicubic"))

    fast = compiled(model)
    with torch.enable_grad():
        assert_agrees(fast, model, x)
        with counting() as counts:
            result = fast(x)
        with pytest.raises(gpud.UnsupportedError, match="inference"):
            result.sum().backward()
    assert counts["round_trips"] == 1
    assert counts["bytes_received"] < result.nbytes + 1000


def test_a_bad_option_is_refused():
    with pytest.raises(RuntimeError, match="no option 'sever'"):
        compiled(torch.neg, sever="desk")(torch.ones(1))
    with pytest.raises(ValueError, match="must be a number"):
        gpud.torch.device({"reconnect_seconds": "5"})
