"""A human's say on a run's first plan."""

from contextlib import suppress

from agentroom.cli.asking import answer_to, edited
from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note, show
from agentroom.cli.run_output import plan_text
from agentroom.engine.config.schema import Config
from agentroom.engine.orchestrate import plans, steering
from agentroom.engine.store import orchestrations
from agentroom.engine.store.room import Room
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.orchestrations import Run


def approve(call: Invocation) -> int:
    with call.room() as room:
        run = room.read(orchestrations.read, call.args.id)
        text = (
            edited(plans.as_toml(run.plan), ".toml")
            if call.args.edit and run.awaits_approval
            else None
        )
        show(room.write(steering.approve, call.config, run.id, text))
    return 0


def ask_about_plan(config: Config, run: Run, room: Room) -> None:
    """Approves it or stops the run. A mistake in an edit loses nothing: the text comes back."""
    note(f"\nThe plan of {run.coordinator}:\n{plan_text(run)}\n")
    text = plans.as_toml(run.plan)
    while room.read(orchestrations.read, run.id).awaits_approval:
        answer = answer_to("Start these children? y: yes, e: edit the plan, n: no")
        if answer in (None, "n", "no"):
            note("The plan is not approved." + " --yes approves it unseen." * (answer is None))
            room.write(steering.stop, run.id)
            return
        try:
            if answer in ("e", "edit"):
                room.write(steering.approve, config, run.id, text := edited(text, ".toml"))
            elif answer in ("y", "yes"):
                # It may have been approved in the control room meanwhile.
                with suppress(AgentroomError):
                    room.write(steering.approve, config, run.id)
        except AgentroomError as error:
            note(str(error))
