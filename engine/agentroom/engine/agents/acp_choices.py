"""Chooses among the modes, the models and the answers that an ACP agent offers."""

import re
from typing import NamedTuple

from agentroom.engine.agents.streams import Json
from agentroom.engine.config.schema import Access

# The protocol gives modes no meaning, so these are the names that agents use, the best first.
# A mode that asks is better than one that accepts edits, since we check the path of each.
_ASKING = ("default", "manual", "approve", "normal")
_EDITING = ("workspacewrite", *_ASKING, "agent", "ask", "acceptedits", "autoedit")
_UNLIMITED = ("bypasspermissions", "yolo", "agentfullaccess", "fullaccess", "autoapprove")
_MODES = {
    Access.READ: (*_ASKING, "readonly", "ask", "agent"),
    Access.EDIT: _EDITING,
    Access.FULL: (*_UNLIMITED, *_EDITING),
}
_ACTS_UNASKED = (*_UNLIMITED, "auto", "autopilot", "acceptedits", "autoedit", "workspacewrite")
# Qwen Code's ids are "NAME(openai)" and "$runtime|openai|NAME(openai)".
_AROUND_A_MODEL = re.compile(r"^\$runtime\|[^|]*\||\([\w-]+\)$")


class SessionSetting(NamedTuple):
    """A session's `mode` or `model`. One that the agent does not offer has no choices."""

    category: str
    current: str
    # The name of each choice, by its id.
    names: dict[str, str]
    # Empty if it is set by a method of its own, and not as a config option.
    option_id: str = ""

    def change_to(self, choice: str) -> tuple[str, dict[str, str]]:
        """Returns the method and the parameters that make that choice."""
        if self.option_id:
            return "session/set_config_option", {"configId": self.option_id, "value": choice}
        return f"session/set_{self.category}", {f"{self.category}Id": choice}


def mode_of(session: Json) -> SessionSetting:
    modes = session["modes"]
    names = {each["id"].text: each["name"].text for each in modes["availableModes"].items}
    if names:
        return SessionSetting("mode", modes["currentModeId"].text, names)
    return _config_option(session, "mode") or SessionSetting("mode", "", {})


def model_of(session: Json) -> SessionSetting:
    models = session["models"]
    names = {each["modelId"].text: each["name"].text for each in models["availableModels"].items}
    return _config_option(session, "model") or SessionSetting(
        "model", models["currentModelId"].text, names
    )


def modes_for(access: Access, mode: SessionSetting) -> list[str]:
    """Returns the modes that fit the access, the best first. With none, it stays as it is."""
    ids = {_plain(each): each for each in mode.names}
    wanted = _MODES[access]
    if access is not Access.FULL and _plain(mode.current) in _ACTS_UNASKED:
        wanted = (*wanted, "readonly", "plan")
    return [ids[name] for name in wanted if name in ids]


def model_id(wanted: str, model: SessionSetting) -> str:
    """Returns the id of the model that the user named. The agent may know more than it lists."""
    fitting = (
        each
        for each, name in model.names.items()
        if wanted.casefold() in (name.casefold(), model_name(each).casefold())
    )
    return wanted if wanted in model.names else next(fitting, wanted)


def model_name(choice: str) -> str:
    """Returns the name by which a model is priced, or nothing where the agent picks one."""
    return "" if choice in ("default", "auto") else _AROUND_A_MODEL.sub("", choice)


def option_for(options: Json, *, is_allowed: bool) -> object:
    """Returns the id of the plain yes or no: never "always", and not one that switches the mode."""
    kind = "allow_once" if is_allowed else "reject_once"
    ids = [each["optionId"].value for each in options.items if each["kind"].text == kind]
    return min(ids, key=lambda each: "switch" in str(each).lower(), default=None)


def _config_option(session: Json, category: str) -> SessionSetting | None:
    for option in session["configOptions"].items:
        if category in (option["category"].text, option["id"].text):
            groups = (each["options"].items or [each] for each in option["options"].items)
            names = {each["value"].text: each["name"].text for group in groups for each in group}
            return SessionSetting(category, option["currentValue"].text, names, option["id"].text)
    return None


def _plain(mode: str) -> str:
    return re.sub("[^a-z]", "", mode.rpartition("#")[2].lower())
