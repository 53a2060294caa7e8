"""A method of one's own: each distinct answer is audited, and only those that pass get a vote."""

import moot

AUDIT = '{question}\n\n{reply}\n\nCheck this reply. End with "Verdict: sound" or "Verdict: flawed".'


@moot.method(prompts={"audit": AUDIT})
async def audit(task: moot.Task, *, agents: int = 3) -> moot.Decision:
    opening = task.prompt("opening")
    turns, _ = await task.round(task.agent(seat).ask(opening) for seat in range(agents))
    if await task.unanimous(turns):
        return await task.vote(turns)
    auditor = task.agent(agents, "auditor")
    passed: list[moot.Turn] = []
    for group in await task.groups(turns):
        prompt = task.prompt("audit", reply=task.quote(group[:1], auditor))
        (remark,), _ = await task.round([auditor.remark(prompt, "audit", group[:1])])
        if remark.stated("Verdict")[:1] == ["sound"]:
            passed += group
    return await task.vote(turns, weights={turn.seat: 1 for turn in passed or turns})
