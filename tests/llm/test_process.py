"""What only a fresh process can show."""

from pathlib import Path

import pytest

import mdmem.llm
from tests.llm.helpers import run


def test_the_exported_names():
    assert mdmem.llm.__all__ == ["Message", "Model", "Offer", "Reply", "Tool", "ToolCall", "offers"]


def test_nothing_heavy_is_loaded_before_a_reply(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "fake")
    code = """
        for offer in offers():
            model = make(offer.name)
            model.window, model.has_tools, model.close()
        print({"litellm", "openai", "xllamacpp", "numpy", "huggingface_hub", "pydantic"} & set(sys.modules))
    """
    assert run(code) == "set()\n"


@pytest.mark.parametrize("pause", [0, 0.7])
def test_leaving_while_litellm_loads_is_quiet_and_does_not_wait_for_it(pause):
    code = f"""
        import atexit, importlib.util, threading

        class Stuck:  # litellm never finishes loading, though it keeps importing
            def find_spec(self, name, *_):
                while name.startswith("litellm.") and not time.sleep(0.01):
                    importlib.util.find_spec("no_such_module")

        sys.meta_path.insert(0, Stuck())
        atexit.register(lambda: print(threading.active_count()))  # runs after ours
        make("openai/mine").warm()
        time.sleep({pause})
    """
    assert run(code) == "1\n"


def test_a_reply_during_warming_is_quiet_local_and_reads_no_env_file(server):
    Path(".env").write_text("PLANTED=1\n")
    server.otherwise = lambda body: "ok"
    code = f"""
        for name in ("openai/gpt-5.5", "openai/llama-3", "anthropic/claude-scripted"):
            model = make(name, api_base={server.url!r})
            model.warm()
            for on_text in (None, len):
                assert model.reply(HELLO, max_tokens=5, on_text=on_text).text == "ok"
        print(os.environ.get("PLANTED"))
    """
    assert run(code) == "None\n"
