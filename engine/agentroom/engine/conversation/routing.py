"""Who gets a reply."""

from agentroom.engine.conversation.mentions import mentioned_names
from agentroom.engine.values.members import EVERYONE, Member, Role, Roster, name_key


def addressed(reply: str, author: Member, roster: Roster) -> list[Member]:
    """The members that a reply's lines begin by naming, each once, and never its author."""
    members: list[Member] = []
    for name in dict.fromkeys(mentioned_names(reply)):
        # In "_@ann_" and "@ann- look", the name's last character is punctuation.
        bare = name.rstrip("_-")
        if member := roster.find(name) or roster.find(bare):
            members.append(member)
        elif name_key(bare) == EVERYONE:
            members += roster.agents_besides(author)
    return [member for member in dict.fromkeys(members) if member.key != author.key]


def default_recipient(sender: Member, thread_human: Member, *, hop_is_left: bool) -> Member:
    """Who gets a reply that addresses nobody."""
    can_be_answered = hop_is_left if sender.is_bot else sender.role is Role.HUMAN
    return sender if can_be_answered else thread_human
