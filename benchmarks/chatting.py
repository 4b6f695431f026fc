"""One turn of `mdmem chat` against the `llm` command, with a server that answers at once. Times are of whole processes.

python -m benchmarks.chatting PATH/TO/llm
"""

import argparse
import os

from benchmarks.common import MDMEM, medians, run, scratch, table
from benchmarks.writing import with_notes
from tests.scripted import ScriptedServer


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("llm", help="the llm program (PyPI: llm)")
    arguments = parser.parse_args()
    with scratch() as folder, ScriptedServer() as server:
        server.otherwise = lambda _: "Hello."
        with_notes(folder / "project", 100).index()
        models = f"- model_id: scripted\n  model_name: scripted\n  api_base: {server.url}\n"
        (folder / "extra-openai-models.yaml").write_text(models)
        environment = os.environ | server.env() | {"LLM_USER_PATH": str(folder), "XDG_RUNTIME_DIR": str(folder)}

        def chat(keep_warm):
            command = [*MDMEM, "-C", folder / "project", "chat", "Plan the next release with me."]
            return lambda _: run(command, env=environment | {"MDMEM_KEEP_WARM": keep_warm})

        first = chat("on")(0)
        contenders = {
            "llm": lambda _: run([arguments.llm, "-m", "scripted", "Hello"], env=environment),
            "mdmem chat": chat("on"),
            "mdmem chat, with keep_warm off": chat("off"),
        }
        times = medians(contenders, 7) | {"mdmem chat, the first in five minutes": first}
    table(
        ["", "Seconds", "Against llm"],
        [[name, f"{time:.2f}", f"{time / times['llm']:.2f}"] for name, time in times.items()],
    )


if __name__ == "__main__":
    main()
