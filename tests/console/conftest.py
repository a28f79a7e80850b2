import pytest

from tests.console.rig import running


@pytest.fixture
def start(tmp_path, stack, namespace):
    """Start a command with a console. All in one test share their stored state."""
    env = {"RUMORWATCH_NAMESPACE": namespace}
    return lambda *arguments: stack.enter_context(running(tmp_path, *arguments, env=env))
