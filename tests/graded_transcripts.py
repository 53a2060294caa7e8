from moot.teams import Transcript, Turn


def graded(question, answer, samples=(), **fields):
    """A transcript of a question whose right answer is "A"."""
    turns = tuple(
        Turn(seat, "neutral", "model", "answer", answer=sample)
        for seat, sample in enumerate(samples)
    )
    usual = {"trial": 0, "status": "ok", "agreement": 1.0, "right": ("A",)}
    spent = {"calls": len(turns), "input_tokens": 30, "output_tokens": 10}
    return Transcript("team", question, rounds=(turns,), answer=answer, **usual | spent | fields)
