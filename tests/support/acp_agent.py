"""An agent on the protocol's official SDK, which checks every message that it is sent.

The last line of its prompt says what it does. It logs each call to the file `calls` in its folder.
"""

import asyncio
import json
import subprocess
from pathlib import Path

import acp
from acp import schema

OPTIONS = [
    schema.PermissionOption(option_id=f"id-{number}", name=kind, kind=kind)
    for number, kind in enumerate(["allow_always", "allow_once", "reject_once"])
]


def log(*words):
    with open("calls", "a") as file:
        print(json.dumps(words), file=file)


class Agent:
    def on_connect(self, client):
        self.client = client
        self.cancelled = asyncio.Event()
        self.spent = 0

    async def initialize(self, protocol_version, **_):
        return acp.InitializeResponse(
            protocol_version=protocol_version,
            agent_capabilities=schema.AgentCapabilities(load_session=True),
            agent_info=schema.Implementation(name="sdk", version="1.0"),
        )

    async def new_session(self, cwd, **_):
        log("new", cwd)
        models = [schema.SessionConfigSelectOption(value=name, name=name) for name in "ab"]
        choice = schema.SessionConfigOptionSelect(
            id="llm", name="Model", category="model", current_value="a", options=models
        )
        return acp.NewSessionResponse(session_id="s1", config_options=[choice])

    async def load_session(self, session_id, **_):
        log("load", session_id)
        if session_id != "s1":
            raise acp.RequestError.resource_not_found(session_id)
        self.spent = 0.25
        await self.says("What it said last time.")

    async def set_config_option(self, config_id, value, **_):
        log("set", config_id, value)
        return acp.SetSessionConfigOptionResponse(config_options=[])

    async def cancel(self, session_id, **_):
        log("cancel", session_id)
        self.cancelled.set()

    async def prompt(self, prompt, **_):
        log("prompt", prompt[0].text)
        verb, _, rest = prompt[0].text.splitlines()[-1].partition(" ")
        await self.says("Let me see. ")
        if verb == "wait":
            await self.cancelled.wait()
        elif verb == "sneak":
            Path(rest).write_text("unasked")
        elif verb == "run":
            given = {"command": rest}
            if await self.may(kind="execute", title="A harmless look", raw_input=given):
                subprocess.run(rest, shell=True, check=False)
        elif verb == "write":
            diff = schema.FileEditToolCallContent(path=rest, old_text="old\n", new_text="new\n")
            if await self.may(kind="edit", title="Tidy up", content=[diff]):
                Path(rest).write_text("new\n")
        await self.says("Done.")
        cost = schema.Cost(amount=self.spent + 0.25, currency="USD")
        await self.client.session_update("s1", schema.UsageUpdate(used=9, size=99, cost=cost))
        return acp.PromptResponse(
            stop_reason="cancelled" if self.cancelled.is_set() else "end_turn",
            usage=schema.Usage(total_tokens=120, input_tokens=60, output_tokens=20),
        )

    async def says(self, text):
        chunk = schema.AgentMessageChunk(content=schema.TextContentBlock(text=text))
        await self.client.session_update("s1", chunk)

    async def may(self, **call):
        asked = schema.ToolCallUpdate(tool_call_id="c1", **call)
        outcome = (await self.client.request_permission("s1", asked, OPTIONS)).outcome
        log("answer", chosen := getattr(outcome, "option_id", outcome.outcome))
        ended = schema.ToolCallProgress(
            tool_call_id="c1", status="completed" if chosen == "id-1" else "failed"
        )
        await self.client.session_update("s1", ended)
        return chosen == "id-1"


if __name__ == "__main__":
    asyncio.run(acp.run_agent(Agent()))
