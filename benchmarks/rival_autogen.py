"""The debate with AutoGen's agents, which speak at once as in the others. Run by overhead.py."""

import asyncio

from autogen_agentchat.agents import AssistantAgent
from autogen_ext.models.openai import OpenAIChatCompletionClient
from plain_debate import arguments, debate_all

ABILITIES = dict.fromkeys(("vision", "function_calling", "json_output", "structured_output"), False)


async def main():
    url, rows, in_flight = arguments()
    client = OpenAIChatCompletionClient(
        model="scripted", base_url=url, api_key="none", model_info=ABILITIES | {"family": "unknown"}
    )

    def new_agent(seat, system):
        agent = AssistantAgent(f"agent{seat}", client, system_message=system)

        async def ask(prompt):
            return (await agent.run(task=prompt)).messages[-1].content

        return ask

    await debate_all(rows, in_flight, new_agent)
    await client.close()


if __name__ == "__main__":
    asyncio.run(main())
