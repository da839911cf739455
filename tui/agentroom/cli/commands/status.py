"""`status`."""

from collections.abc import Mapping

from agentroom.cli.formats.gate import gate_fields, gate_text
from agentroom.cli.formats.json import Fields, spent_fields, time_field
from agentroom.cli.invocation import Invocation
from agentroom.cli.output import note, show, show_json
from agentroom.engine import guards
from agentroom.engine.config.schema import Config
from agentroom.engine.orchestrate.summary import state_text
from agentroom.engine.setup import adoption
from agentroom.engine.status import AgentStatus, GuestStatus, Status, read_status
from agentroom.engine.todos.summary import counts_text
from agentroom.engine.turns import spending
from agentroom.engine.values.figures import (
    allowance_text,
    cap_text,
    spending_limits,
    totals_text,
)
from agentroom.engine.values.text import cells, counted, filled, joined, one_line, quoted
from agentroom.engine.values.times import duration_text, local_time, stopwatch_text
from agentroom.engine.values.turns import Window


def status(call: Invocation) -> int:
    with call.room() as room:
        found = room.read(read_status, call.config)
        unpriced = room.read(spending.unpriced_agents, call.config)
        pointers = room.read(adoption.pointers, call.places)
    if call.args.json:
        show_json(_status_fields(found, call.config, unpriced))
    else:
        show("\n".join(_status_lines(found, call.config, unpriced)))
    for pointer in pointers:
        note(pointer)
    return 0


def _status_fields(status: Status, config: Config, unpriced: Mapping[str, str]) -> Fields:
    def window(window: Window, limit: int) -> Fields:
        return {"used": window.used, "limit": limit, "next_slot_at": time_field(window.frees_at)}

    used, limits = status.usage, config.limits
    return {
        "serving": status.is_served,
        "db": config.db,
        "agents": [
            {
                "name": agent.config.name,
                "state": agent.state,
                "pause_reason": agent.pause.reason if agent.pause else None,
                "waiting": agent.waiting,
                "paused_until": time_field(agent.pause.until if agent.pause else None),
                "turn": agent.turn.id if agent.turn else None,
                "price_problem": unpriced.get(agent.name),
                "allowances": [
                    {
                        "window_seconds": each.seconds,
                        "used": each.used,
                        "resets_at": time_field(each.resets_at),
                        "told_at": time_field(each.told_at),
                        "model": each.model or None,
                    }
                    for each in agent.allowances
                ],
            }
            for agent in status.agents
        ],
        "windows": {
            "dispatches": window(used.dispatches, limits.dispatches),
            "hops": window(used.hops, limits.hops),
        },
        "project": config.project,
        "paused": status.is_paused,
        "nudge": status.is_nudging,
        "day": {
            "turns": used.day.turns,
            "turn_limit": limits.daily_turns,
            **spent_fields(used.day),
        },
        "caps": [
            {"key": cap.key, "limit": cap.limit, "used": cap.used, "uncounted_turns": cap.unknown}
            for cap in guards.daily_caps(used, limits) + guards.default_caps(used, limits)
        ],
        "waiting_jobs": [
            {**job._asdict(), "frees_at": time_field(job.frees_at)} for job in status.waiting_jobs
        ],
        "guests": [
            {
                "name": guest.name,
                "unread": guest.unread,
                "last_seen": time_field(guest.seen_at),
                "agmsg_name": guest.agmsg_name,
            }
            for guest in status.guests
        ],
        "agmsg": config.agmsg and {"team": config.agmsg.team, "notices": status.link_notices},
        "todos": status.todos,
        "gates": [gate_fields(gate) for gate in status.gates],
    }


def _status_lines(status: Status, config: Config, unpriced: Mapping[str, str]) -> list[str]:
    used, limits = status.usage, config.limits

    def window(window: Window, limit: int) -> str:
        text = f"{window.used} of {limit} in the last {duration_text(limits.window)}"
        frees_at = window.frees_at
        return (
            f"{text}, next slot frees in {duration_text(frees_at - used.now)}" if frees_at else text
        )

    daily = [counted(limits.daily_turns, "turn")]
    daily += spending_limits(limits.daily_tokens, limits.daily_usd)
    serving = "serving" if status.is_served else "not served: start agentroom, or agentroom serve"
    nudging_on = status.is_nudging and "nudging is on"
    names = [*(agent.config.name for agent in status.agents), *(g.name for g in status.guests)]
    width = max(map(cells, names), default=0)
    agents = []
    for agent in status.agents:
        agents.append(f"  {filled(agent.name, width)}  {_agent_text(agent, used.now)}")
        more = [allowance_text(each, used.now) for each in agent.allowances]
        more += [f"! {unpriced[agent.name]}"] if agent.name in unpriced else []
        agents += [f"  {'':{width}}  {line}" for line in more]
    each_turn = spending_limits(limits.turn_tokens, limits.turn_usd)
    everywhere = [cap for cap in guards.daily_caps(used, limits) if cap.key.startswith("all_rooms")]
    return [
        f"Project   {config.project}",
        f"Database  {config.db}",
        f"Room      {joined('; ', [status.is_paused and 'paused', serving, nudging_on])}",
        f"Turns     {window(used.dispatches, limits.dispatches)} (limits.dispatches)",
        f"Hops      {window(used.hops, limits.hops)} (limits.hops)",
        f"Last 24h  {totals_text(used.day)}",
        f"Limit     {', '.join(daily)} a day"
        + (f"; {', '.join(each_turn)} a turn" if each_turn else ""),
        *(f"          {cap_text(cap)}" for cap in everywhere + guards.default_caps(used, limits)),
        *([f"          Reached: {reached}"] if (reached := status.daily_limit_reached) else []),
        *(f"Waiting   job {job.id}: {job.kind} {job.agent}" for job in status.waiting_jobs),
        "Agents" if agents else "Agents    none: find some with agentroom init",
        *agents,
        *(["Guests"] if status.guests else []),
        *(
            f"  {filled(guest.name, width)}  {_guest_text(guest, used.now)}"
            for guest in status.guests
        ),
        *(f"! {notice}" for notice in status.link_notices),
        *(
            f"Run {run.id:<5} {state_text(run)}: {one_line(run.goal, 60)}"
            for run in status.active_runs
        ),
        *(
            [f"Todos     {counts_text(status.todos, status.not_for_merging)}"]
            if status.todos
            else []
        ),
        *(["Gates"] if status.gates else []),
        *(f"  {gate.config.name}  {gate_text(gate)}" for gate in status.gates),
    ]


def _guest_text(guest: GuestStatus, now: float) -> str:
    there = guest.agmsg_name
    link = there and ("on agmsg" if there == guest.name else f"on agmsg as {quoted(there)}")
    return joined(", ", [f"{guest.unread} unread", guest.presence(now), link])


def _agent_text(agent: AgentStatus, now: float) -> str:
    facts: list[str] = [agent.state]
    if turn := agent.turn:
        facts[0] += f" {stopwatch_text(turn.elapsed(now))} of {stopwatch_text(turn.time_limit)}"
        facts += [one_line(turn.activity, 60)] if turn.activity else []
    if agent.task and (agent.task.nudge or agent.task.checking_since):
        facts.append(f"nudge {agent.task.nudge}" if agent.task.nudge else "its check runs")
    if agent.waiting:
        facts.append(f"{agent.waiting} waiting")
    if pause := agent.pause:
        facts.append(
            pause.reason + (f" (until {local_time(pause.until, now)})" if pause.until else "")
        )
    return ", ".join(facts)
