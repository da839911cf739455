"""A real repository with a check, and two agents whose turns are shell lines given in advance."""

import json
import shlex

import tomli_w

from tests.support.project import command_agent, wait_until
from tests.support.reviews import AGREES, finding, finds

# A todo is known by its branch. Each turn's prompt is kept.
_AGENT = """
key=$(git branch --show-current | cut -d- -f2)-$AGENTROOM_AGENT-$AGENTROOM_CAUSE
n=$(ls "$0" | grep -c "^prompt-$key-")
cat > "$0/prompt-$key-$n"
for line in "$key-$n" "$key" "$AGENTROOM_CAUSE"; do test -e "$0/$line" && exec sh "$0/$line"; done
"""
CHECK = "! grep -rn --exclude-dir=.git --exclude=.git --exclude=*.toml BROKEN ."


def writes(name, text="fine", says=None):
    report = says or f"I wrote it, and it **works**.\n\n**Commit:** Add the {name} feature."
    return f"echo {shlex.quote(text)} > {name}; {replies(report)}"


def replies(text):
    if isinstance(text, dict):
        text = f"Sure! Here it is:\n```json\n{json.dumps(text)}\n```"
    return f"printf %s {shlex.quote(text)}"


def objects_to(name, quote):
    return replies(finds(finding(file=name, line=1, quote=quote, title=f"{name} is off by one")))


class TodoList:
    def __init__(self, repo):
        self.repo, self.project, self.desk = repo, repo.project, repo.desk
        for cause, reply in {"review": finds(), "recheck": AGREES, "child": "Hm."}.items():
            (self.desk / cause).write_text(replies(reply))
        self.configure()

    def configure(self, *tables, agents=("ann", "bob"), check=CHECK, **settings):
        argv = ["sh", "-c", _AGENT, str(self.desk)]
        self.project.configure(
            tomli_w.dumps({"limits": {"dispatches": 9999, "daily_turns": 9999}, "todo": settings}),
            tomli_w.dumps({"room": {"check": check}}) if check else "",
            *tables,
            *(command_agent(name, argv, access="edit", vendor=name) for name in agents),
        )

    def add(self, text, *flags, **lines):
        """Each keyword is an agent, or agent_cause, with a line or a list. The last repeats."""
        (todo,) = self.project.json("todo", "add", text, *flags)
        self.script(todo["id"], **lines)
        return todo["id"]

    def script(self, todo, **lines):
        for who, own in lines.items():
            agent, _, cause = who.partition("_")
            key, own = f"{todo}-{agent}-{cause or 'child'}", [own] if type(own) is str else own
            for number, line in enumerate(own):
                (self.desk / f"{key}-{number}").write_text(line)
            (self.desk / key).write_text(own[-1])

    def command(self, *words, **options):
        return self.project.run("todo", *words, **options)

    def run(self, *flags, exits=0):
        return self.command("run", *flags, exits=exits)

    def ready(self, name="a.txt", *flags, line=None):
        todo = self.add(f"Write {name}", *flags, ann=line or writes(name))
        self.run()
        return todo

    def doubted(self, line):
        todo = self.add("Write a.txt", ann=line)
        self.run(exits=1)
        assert self[todo]["state"] == "needs_look"

    def hangs(self, first="true"):
        """A line that does its first part, and then waits for `release`."""
        desk = self.desk
        return f"{first}; touch {desk}/hanging; until [ -e {desk}/go ]; do sleep 0.02; done"

    def wait_for_the_hang(self):
        wait_until((self.desk / "hanging").exists)

    def release(self):
        (self.desk / "go").touch()

    def __getitem__(self, todo):
        return self.project.json("todo", "show", todo)[0]

    def prompt(self, todo, agent, number=0, cause="child"):
        return (self.desk / f"prompt-{todo}-{agent}-{cause}-{number}").read_text()

    @property
    def states(self):
        return {todo["id"]: todo["state"] for todo in self.project.json("todo", "list")}

    @property
    def causes(self):
        return [f"{turn['agent']} {turn['cause']}" for turn in self.project.json("turns")]

    def add_eight(self):
        """The fifth hangs in its fix, until it is released."""
        broken, asks = writes("x.txt", "BROKEN"), replies("CSV or JSON?\n\n**NEEDS_INPUT**")
        self.add("Add a cart", ann=writes("cart.txt"))
        self.add("Add a logo", ann=writes("logo.txt"))
        self.add("Add tax", ann=[writes("tax.txt", "BROKEN"), writes("tax.txt")])
        self.add("Add coupons", ann=writes("coupon.txt", "BROKEN"), bob=writes("coupon.txt"))
        self.add(
            "Add totals",
            ann=writes("sum.txt", "items[1:]"),
            bob_review=objects_to("sum.txt", "items[1:]"),
            ann_fix=f"{self.hangs()}; {writes('sum.txt', 'items', 'Fixed.')}",
        )
        self.add("Add an export", ann=[asks, writes("export.txt")])
        self.add("Add a time machine", ann=broken, bob=broken)
        self.add(
            "Add a badge to the cart", "--after", 1, ann=f"cp cart.txt badge.txt; {replies('OK')}"
        )
