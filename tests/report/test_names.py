from hypothesis import given
from hypothesis import strategies as st

from moot.engine.presets import PRESETS
from moot.report.sentences.names import MAX_LENGTH, readable_names
from moot.teams import Team


def test_specs_are_put_into_words():
    names = {
        "single": "one agent",
        "single:models=openai/gpt-4o": "gpt-4o alone",
        "vote:agents=5": "vote of 5",
        "vote:agents=5 (settings of single)": "vote of 5 (settings of one agent)",
        "vote:agents=5 (long.md)": "vote of 5 (long.md)",
        "society:traits=ooe,rounds=DDR": "2 overconfident + 1 easy-going: debate ×2, reflect",
        "cascade:models=a/small+b/large": "cascade on small + large",
        "moa:agents=4,layers=1": "mixture of agents (4 agents, 1 layer)",
        "single:memory=cases,cases=4": "one agent (with 4 cases)",
        "single:cases=1,memory=cases+lessons": "one agent (with 1 case+lessons)",
        "my own name: the best": "my own name: the best",
    }
    assert readable_names(names, {}) == names


def test_a_name_that_the_user_chose_is_not_taken_for_a_spec():
    teams = {"single": Team(method="vote", models=("a/b",), options={"agents": 3})}
    assert readable_names(teams, teams) == {"single": "single"}


def test_files_and_models_keep_as_much_of_their_path_as_tells_them_apart():
    names = {
        "/home/me/a/out/team.toml": "a/out/team.toml",
        "/home/me/b/out/team.toml": "b/out/team.toml",
        r"C:\runs\tuned\team.toml": "tuned/team.toml",
        "teams/fast, cheap (1).toml": "fast, cheap (1).toml",
        "single:models=a/x": "a/x alone",
        "single:models=b/x": "b/x alone",
    }
    assert readable_names(names, {}) == names


def test_long_names_keep_the_part_that_differs():
    specs = [f"{'x' * 50}-{word}-{'y' * 50}.toml" for word in ("first", "second")]
    first, second = readable_names(specs, {}).values()
    assert ("first" in first, "second" in second, len(first) <= MAX_LENGTH) == (True, True, True)


PIECES = st.sampled_from(
    [*"/:,=+ (", ")", "vote", "single", "one agent", "agents", "models", "3", "team.toml", "x" * 40]
)


@given(st.sets(st.lists(PIECES, min_size=1, max_size=7).map("".join), max_size=8))
def test_no_two_teams_share_a_name(specs):
    assert len({*readable_names(specs, {}).values()}) == len(specs)


def test_no_name_of_a_presets_team_is_cut():
    for preset in PRESETS.values():
        assert not [name for name in readable_names(preset["teams"], {}).values() if "…" in name]
