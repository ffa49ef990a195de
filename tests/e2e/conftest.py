import pytest


@pytest.fixture
def user(machine):
    """A machine on which plain `claude` is routed."""
    machine.run("routerctl", "install")
    return machine
