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
        import atexit

        class Slow:  # so that no machine has loaded it by then
            def find_spec(self, name, *_):
                time.sleep(0.05 * name.startswith("litellm."))

        sys.meta_path.insert(0, Slow())
        atexit.register(lambda: print(hasattr(sys.modules.get("litellm"), "completion")))  # runs after ours
        make("openai/mine").warm()
        time.sleep({pause})
    """
    assert run(code) == "False\n"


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
