"""The user's aim in words. A search announces it as it starts, and its report repeats it."""

from moot.analysis import Aim, Measure
from moot.common.text import dollars


def describe_aim(aim: Aim, measure: Measure) -> str:
    goal = f"the best {measure.name}"
    if aim.target is not None:
        target = f"{aim.target * 100:.4g}%" if measure.is_share else measure.level(aim.target)
        goal = f"the cheapest team that reaches {target}"
    if aim.most_spend is None:
        return goal
    most = f"{aim.most_spend:,.0f} tokens" if aim.unit == "tokens" else dollars(aim.most_spend)
    return f"{goal} within {most} a question"
