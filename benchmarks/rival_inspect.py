"""The debate as an Inspect task, with a sample for each question. Run by overhead.py."""

from tempfile import TemporaryDirectory

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageSystem, ChatMessageUser, get_model
from inspect_ai.scorer import exact
from inspect_ai.solver import solver
from plain_debate import arguments, debate


def new_agent(seat, system):
    messages = [ChatMessageSystem(content=system)]

    async def ask(prompt):
        messages.append(ChatMessageUser(content=prompt))
        messages.append((await get_model().generate(messages)).message)
        return messages[-1].text

    return ask


@solver
def debating():
    async def solve(state, generate):
        state.output.completion = await debate(state.input_text, new_agent)
        return state

    return solve


def main():
    url, rows, in_flight = arguments()
    samples = [Sample(row["question"], target=row["answer"]) for row in rows]
    with TemporaryDirectory() as logs:
        (log,) = inspect_ai.eval(
            inspect_ai.Task(samples, solver=debating(), scorer=exact()),
            model=get_model("openai-api/scripted/scripted", base_url=url, api_key="none"),
            max_connections=in_flight,
            max_samples=len(rows),
            log_dir=logs,
            display="none",
        )
    assert log.status == "success", log.error


if __name__ == "__main__":
    main()
