import os
import re
import subprocess
import sys

import openai


class Served:
    """`moot serve` as a process of its own, on a free port."""

    def __init__(self, arguments, key):
        quick = "import moot.serve.server as r; r.KEEP_ALIVE_SECONDS = 0.05; "
        quick += "import moot.models.retrying as r; r.RETRY_WAITS = (0.001,); "
        command = [sys.executable, "-c", quick + "import moot.cli; moot.cli.main()", "serve"]
        self.process = subprocess.Popen(
            [*command, *map(str, arguments), "--port", "0"],
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {"MOOT_API_KEY": key},
        )
        said = ""
        while not (url := re.search(r"Serving at (\S+)", said)):
            line = self.process.stderr.readline()
            assert line, said
            said += line
        self.url = url[1]
        self.client = openai.OpenAI(base_url=self.url, api_key=key or "none", timeout=60)

    def chat(self, model, content="What is 2 + 2?", **options):
        messages = [{"role": "user", "content": content}]
        return self.client.chat.completions.create(
            **{"model": model, "messages": messages} | options
        )

    def close(self):
        self.client.close()
        self.process.kill()
        self.process.wait()
        self.process.stderr.close()
