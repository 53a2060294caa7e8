"""The parts of a score: a record's fields or a scorer's named numbers. And a rubric's judge."""

from collections.abc import Iterator

from moot.analysis import Measure
from moot.analysis.judge import JudgeAgreement
from moot.common.text import brief, counted
from moot.report.content import Block, Excerpt, Paragraph, Table
from moot.report.sections.findings import Findings

MAX_PARTS_ACROSS = 4
MAX_SUMMARY_ROWS = 12


def parts(facts: Findings) -> Iterator[Block]:
    teams = [team for team in facts.ranked if team.parts]
    names = list(dict.fromkeys(part.name for team in teams for part in team.parts))
    are_fields = facts.summary.parts_are_fields
    by_team = {team.team: {part.name: part for part in team.parts} for team in teams}

    def measure_of(name: str) -> Measure:
        if are_fields:
            return Measure()
        # A user's number from 0 to 1 need not be a share, so none is shown as a percentage.
        ends = (
            abs(end) for by_name in by_team.values() if name in by_name for end in by_name[name].ci
        )
        return Measure("score", is_share=False, span=max(ends) or 1.0)

    measures = {name: measure_of(name) for name in names}
    sizes = {team.team: team.n for team in teams}

    def cell(team: str, name: str) -> str:
        if not (part := by_team[team].get(name)):
            return ""
        fewer = f", n={part.n:,}" if part.n < sizes[team] else ""
        return f"{measures[name].level(part.mean)} ({measures[name].between(part.ci)}{fewer})"

    if are_fields:
        title, what = "Accuracy of each field", "Field"
        note = "With 95% intervals. A record counts as right only if all its fields are."
    else:
        title, what = "The mean of each part of the score", "Part"
        note = "With 95% intervals; n is given where only some questions have the part."
    if len(names) > max(MAX_PARTS_ACROSS, len(teams)) or len(teams) == 1:
        columns = [what, *map(facts.name, by_team)]
        rows = [[brief(name, 60), *(cell(team, name) for team in by_team)] for name in names]
    else:
        columns = ["Team", *(brief(name, 60) for name in names)]
        rows = [[facts.name(team), *(cell(team, name) for name in names)] for team in by_team]
    yield Table("parts", title, columns, rows, note, in_summary=Excerpt(max_rows=MAX_SUMMARY_ROWS))


def judge(facts: Findings) -> Iterator[Block]:
    if agreement := facts.summary.judge_agreement:
        yield Paragraph(_agreement(agreement), in_summary=True)
        yield (
            "A rank correlation of 1 means that the judge puts the answers in the same order as "
            "you do, and 0 that its order is unrelated to yours. The lower it is, the less the "
            "teams' scores say about what you want."
        )


def _agreement(judged: JudgeAgreement) -> str:
    text = f"On {counted(judged.n, 'answer')} that you scored, the judge's ratings have "
    if judged.correlation is None:
        text += "no rank correlation with yours, as one of you gave them all the same score."
    else:
        between = f" ({judged.ci[0]:.2f} to {judged.ci[1]:.2f})" if judged.ci else ""
        text += f"a rank correlation of {judged.correlation:.2f}{between} with yours."
    if judged.exact is None:
        return text
    return (
        f"{text} {judged.exact:.0%} are the same as yours and {judged.within_one:.0%} within one "
        f"point; on average they differ from yours by {judged.leniency:+.1f}."
    )
