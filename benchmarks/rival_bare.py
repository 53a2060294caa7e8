"""The debate on aiohttp alone, with no journal, retries or statistics. Run by overhead.py."""

import asyncio

import aiohttp
from plain_debate import arguments, debate_all


async def main():
    url, rows, in_flight = arguments()

    def new_agent(seat, system):
        messages = [{"role": "system", "content": system}]

        async def ask(prompt):
            messages.append({"role": "user", "content": prompt})
            body = {"model": "scripted", "messages": messages, "seed": seat}
            async with session.post(f"{url}/chat/completions", json=body) as response:
                messages.append((await response.json())["choices"][0]["message"])
            return messages[-1]["content"]

        return ask

    connector = aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(connector=connector, raise_for_status=True) as session:
        await debate_all(rows, in_flight, new_agent)


if __name__ == "__main__":
    asyncio.run(main())
