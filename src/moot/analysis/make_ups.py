"""The society paper's five ways to fill any number of seats with its two traits."""


def make_ups(agents: int) -> dict[str, str]:
    """The traits of each make-up. Some coincide at two and three agents."""
    easy_going = {
        "all overconfident": 0,
        "all easy-going": agents,
        "one overconfident": agents - 1,
        "one easy-going": 1,
        "half and half": agents // 2,
    }
    # Always the overconfident first, so that the make-ups share their opening calls.
    return {name: "o" * (agents - count) + "e" * count for name, count in easy_going.items()}


def make_ups_of(traits: str) -> list[str]:
    """Every make-up that these traits are a case of, in whichever order they are seated."""
    named = [
        name for name, seats in make_ups(len(traits)).items() if sorted(seats) == sorted(traits)
    ]
    return named or ([f"all {traits[0]}"] if len(set(traits)) == 1 else [])
