"""What a job adds to its verdict: how a search met its aim, and what to type for a team."""

from collections.abc import Iterator

from msgspec.structs import replace

from moot.analysis.summary import Summary, TeamSummary
from moot.analysis.tuning import Tuning
from moot.analysis.wording import SPEND_WORDS, with_interval
from moot.common.text import counted, dollars


def with_search(summary: Summary, tuning: Tuning) -> Summary:
    """The summary of a search. Once a team is chosen, the verdict answers the user's aim."""
    best = next((team for team in summary.teams if team.team == tuning.best and team.n), None)
    text = " ".join(_outcome(summary, tuning, best)) if best else ""
    verdict = summary.verdict
    if best:
        whole = f"{text} {verdict.comparisons}".strip()
        verdict = replace(verdict, recommend=best.team, text=whole)
    return replace(summary, verdict=verdict, tuning=replace(tuning, text=text), best=tuning.best)


def _outcome(summary: Summary, tuning: Tuning, best: TeamSummary) -> Iterator[str]:
    assert best.accuracy is not None and best.ci
    aim, measure, names = tuning.aim, summary.measure, summary.names
    spend, wanted = best.spend(aim.unit), aim.in_words(measure)
    spent = dollars(spend) if aim.unit == "dollars" else counted(round(spend), "token")
    result = (
        f"scored {measure.level(best.accuracy)} ({measure.between(best.ci)}) on "
        f"{counted(best.n, 'question')} that the search never saw, for {spent} a question"
    )
    if aim.accepts(best.accuracy, spend):
        yield f'Use "{names[best.team]}": your aim was {wanted}, and it {result}.'
        if aim.target is not None and best.ci[0] < aim.target:
            yield f"Its true {measure.name} may still be below the target."
    else:
        yield f"The search misses the aim, which was {wanted}."
        yield f'Its choice, "{names[best.team]}", {result}.'
    yield "The team file holds it."
    if best.team != tuning.winner:
        yield (
            f'"{names[tuning.winner]}" won the race, but on new questions a baseline is the better '
            "choice. It was chosen on those questions, so its score there may be a little high."
        )
    yield from _rival(summary, best)


def _rival(summary: Summary, best: TeamSummary) -> Iterator[str]:
    """Say if a baseline did better on the new questions, or a cheaper one may be as good."""
    gaps, names = summary.verdict.against_leader, summary.names
    spends = {team.team: team.spend(summary.unit) for team in summary.teams}
    behind = [gap for gap in gaps if gap.team == best.team and gap.difference < 0]
    cheaper = [g for g in gaps if g.other == best.team and spends[g.team] < spends[best.team]]
    for gap in (behind or [gap.reversed() for gap in cheaper if not gap.significant])[:1]:
        how = "is clearly behind" if gap.clear_loss else "was not shown to beat"
        spend = SPEND_WORDS[summary.unit].compare(spends[gap.other], spends[best.team])
        difference = with_interval(gap, summary.measure)
        yield f'It {how} "{names[gap.other]}" ({difference}), which {spend}.'


def with_spec(summary: Summary) -> Summary:
    """End the verdict on what commands call the recommended team, unless it is the only one."""
    team, own = summary.verdict.recommend, [one.team for one in summary.teams if not one.baseline]
    if team is None or own == [team] or (name := summary.names[team]) == team:
        return summary
    text = f'{summary.verdict.text} In commands and exports, "{name}" is {team}.'
    return replace(summary, verdict=replace(summary.verdict, text=text))
