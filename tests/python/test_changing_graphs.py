"""A graph gives NumPy's results op by op, as a batch and as a program, whatever its arguments."""

import collections
import contextlib
import random

import numpy as np
import pytest
from changing_graphs import ExactChanges, ModelChanges
from graphs import seeds
from programs import NEEDS_GPU

import gpud

# A plan is recorded once it has been used a few times, and found again after others.
ORDER_OF_WORLDS = [0, 0, 1, 0, 2, 1, 3, 4, 0, 2, 4, 3]


def leave_freed_memory_dirty(device):
    dirty = [device.asarray(np.full(4**power, np.nan, np.float32)) for power in range(2, 8)]
    del dirty


def as_batch(device, graph, after_line=lambda number: None):
    """These give a function that runs the graph in a world, and gives its buffers and outputs."""

    def run(world, after_upload=lambda: None):
        buffers, scope = world.upload(device, graph.arguments)
        after_upload()
        scope |= {"f": gpud, "zeros": device.zeros}
        graph.execute(scope, graph.outputs(), after_line)
        return buffers | {name: scope[name] for name in graph.outputs()}

    return run


def op_by_op(device, graph):
    return as_batch(device, graph, lambda number: device.flush())


def as_program(device, graph, after_line=lambda number: None):
    outputs = graph.outputs()

    def body(*tensors):
        scope = dict(zip(graph.arguments, tensors, strict=False))
        scope |= {"f": gpud, "zeros": device.zeros}
        graph.execute(scope, outputs, after_line)
        for name, out in zip(outputs, tensors[len(graph.arguments) :], strict=True):
            out[...] = scope[name]

    def prepare(world):
        buffers, arguments = world.upload(device, graph.arguments)
        outs = {name: device.zeros(world.values[name].shape) for name in outputs}
        return buffers | outs, [*arguments.values(), *outs.values()]

    program = device.record(body, *prepare(graph.worlds[0])[1])

    def run(world, after_upload=lambda: None):
        results, arguments = prepare(world)
        after_upload()
        program(*arguments)
        return results

    return run


@contextlib.contextmanager
def explaining(graph, world, way):
    try:
        yield
    except (AssertionError, gpud.Error) as error:
        number = graph.worlds.index(world)
        pytest.fail(f"{error}\n{way.__name__}, {graph}\nin world {number}:\n{world}", pytrace=False)


def expected_of(world, name, of):
    return of[name][: world.used[name]] if name in world.used else of[name]


def assert_right(graph, actual, expected, name):
    assert actual.shape == expected.shape, name
    np.testing.assert_allclose(actual, expected, graph.tolerance, graph.tolerance, err_msg=name)


def parts_to_read(world, name):
    """A buffer is read in runs that are either all spoiled or not at all."""
    if name not in world.used:
        return [...]
    edges = np.flatnonzero(np.diff(expected_of(world, name, world.spoiled))) + 1
    return [slice(*pair) for pair in zip([0, *edges], [*edges, None], strict=True)][:8]


def begin_reads(world, results):
    return [
        (name, part, tensor[part].read_begin())
        for name, tensor in results.items()
        for part in parts_to_read(world, name)
    ]


def check(graph, world, reads):
    """Gives the number of reads that report an error."""
    count = 0
    for name, part, ticket in reads:
        values, spoiled = (expected_of(world, name, of) for of in (world.values, world.spoiled))
        try:
            actual = ticket.wait()
        except gpud.InvalidError as error:
            assert spoiled[part].any(), f"{name}[{part}] reports: {error}"  # noqa: PT017
            count += 1
        else:
            assert not spoiled[part].any(), f"{name}[{part}] reports no error"
            assert_right(graph, actual, values[part], name)
    return count


def check_every_way(device, graph):
    spoiled = 0
    for way, order in (op_by_op, [0]), (as_batch, ORDER_OF_WORLDS), (as_program, ORDER_OF_WORLDS):
        with explaining(graph, graph.worlds[0], way):
            run = way(device, graph)
        leave_freed_memory_dirty(device)
        runs = []
        for world in (graph.worlds[number] for number in order):
            with explaining(graph, world, way):
                runs.append((world, begin_reads(world, run(world))))
        for world, reads in runs:
            with explaining(graph, world, way):
                spoiled += check(graph, world, reads)
        with contextlib.suppress(*[gpud.InvalidError] * graph.with_failures):
            device.sync()
    return spoiled


def seeds_for(device):
    """A graph takes dozens of kernels, which software drivers are slow to compile."""
    chosen = seeds(device, cpu=50, opencl=4 * NEEDS_GPU, others=4 if NEEDS_GPU else 1)
    if not chosen:
        pytest.skip("set GPUD_TEST_GRAPHS to run it on this driver")
    return chosen


@pytest.mark.parametrize("kind", [ExactChanges, ModelChanges])
def test_graphs_match_numpy_as_their_arguments_change(device, kind):
    for seed in seeds_for(device):
        check_every_way(device, kind(seed))


def test_a_bad_index_spoils_just_what_is_computed_from_it(device):
    graphs = (ExactChanges(seed, with_failures=True) for seed in seeds_for(device))
    assert sum(check_every_way(device, graph) for graph in graphs) > 0


@pytest.mark.parametrize("way", [as_batch, as_program])
def test_after_cancelling_each_result_is_right_or_says_so(dev, way):
    vast, total = gpud.broadcast_to(dev.ones(1 << 20), (1 << 18, 1 << 20)), dev.zeros(())
    outcomes = collections.Counter()
    for graph in map(ExactChanges, seeds(dev, cpu=30)):
        world = graph.worlds[0]
        endless_after = random.Random(graph.seed).randrange(len(graph.lines))

        def add_endless_work(number, after=endless_after):
            if number == after:
                gpud.apply("sum", vast, out=total)

        begun = []
        run = way(dev, graph, add_endless_work)
        results = run(world, lambda: begun.append(dev.ones(1).read_begin()))  # noqa: B023
        dev.flush()
        begun[0].wait()
        dev.cancel()
        with explaining(graph, world, way):
            for name, tensor in results.items():
                try:
                    assert_right(
                        graph, tensor.numpy(), expected_of(world, name, world.values), name
                    )
                    outcomes["right"] += 1
                except gpud.CancelledError:
                    outcomes["cancelled"] += 1
    assert len(outcomes) == 2
