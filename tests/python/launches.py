"""Counting the launches of a program."""


def launches_of(device, body, *arguments):
    """Of a replay whose tensors all hold values already, so that none is zeroed."""
    program = device.record(body, *arguments)
    before = device.counter("launches")
    program(*arguments)
    return device.counter("launches") - before
