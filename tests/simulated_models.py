"""Simulated models for a scripted server, which know when they are sure but overstate it."""

import re
from math import exp, log
from random import Random

from aiohttp import web
from scripted_server import error

SKILL = {"weak": 0.3, "fair": 1.0, "good": 1.3, "strong": 2.5}
PRICES = {"weak": "0.1,0.1", "fair": "0.2,0.2", "good": "1,1", "strong": "5,5"}


def questions(jsonl, count, first=0, name="questions.jsonl"):
    rows = (
        {"id": f"q{n}", "question": f"Item {n}?", "choices": list("wxyz"), "answer": "ABCD"[n % 4]}
        for n in range(first, first + count)
    )
    return jsonl(rows, name)


def script(call):
    """A model's name is its skill, and may add a fault: wrong, sure, silent or flaky."""
    model, number = call.body["model"], int(re.search(r"Item (\d+)", call.everything)[1])
    skill, _, fault = model.partition("-")
    if fault == "flaky" and number % 5 == 0:
        return error(400, "This row is refused.")
    draw = Random(f"{model} {number}")
    odds = SKILL[skill] + draw.gauss(0, 2)
    if call.body["temperature"]:
        draw = Random(f"{model} {number} {call.body['seed']}")
    right = fault != "wrong" and draw.random() < 1 / (1 + exp(-odds))
    letter = "ABCD"[(number + (0 if right else draw.randint(1, 3))) % 4]
    choice = {"message": {"content": letter}, "finish_reason": "stop"}
    if call.body.get("logprobs") and fault != "silent":
        logprob = 0 if fault == "sure" else -log(1 + exp(-1.5 * odds - 4))
        choice["logprobs"] = {"content": [{"token": letter, "logprob": logprob}]}
    usage = {"prompt_tokens": 100, "completion_tokens": 1 if call.body.get("logprobs") else 100}
    return web.json_response({"choices": [choice], "usage": usage})


def settings(server, *models, priced=True):
    server.script = script
    named = {model: {"model": f"openai/{model}", "url": server.url} for model in models}
    for model in models if priced else ():
        named[model]["price"] = PRICES[model.partition("-")[0]]
    return {"model": list(models), "named_models": named}
