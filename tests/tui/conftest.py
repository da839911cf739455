import pytest

from agentroom.tui.app import ControlRoom


@pytest.fixture
def snap_compare(snap_compare):
    """A key marks needs as seen in the background, so the picture waits for that to show."""

    def compare(app, terminal_size, run_before):
        async def settled(pilot):
            await run_before(pilot)
            if isinstance(app, ControlRoom):
                await app.state.read_status()
                await app.view.show(has_changed=True)

        return snap_compare(app, terminal_size=terminal_size, run_before=settled)

    return compare
