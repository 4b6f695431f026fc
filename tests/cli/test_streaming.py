"""A reply on a terminal, while it is being redrawn."""

import sys

from tests.terminal import Terminal

LISTS = 8
# The thread that receives the reply is held up, as on a busy machine, once it knows how many lines to erase.
STREAM = f"""
import sys, time
from mdmem.cli import streaming

def hold_up(frame, event, _):
    if (frame.f_code.co_name, event) == ("process_renderables", "return"):
        time.sleep(0.15)

sys.setprofile(hold_up)
with streaming.reply() as show:
    for number in range({LISTS}):
        for line in (f"part {{number}}\\n\\n", *(f"- item {{number}}.{{row}}\\n" for row in range(4)), "\\n"):
            show(line)
            time.sleep(0.05)
"""


def test_a_redraw_neither_erases_nor_repeats_a_finished_line():
    with Terminal(command=[sys.executable, "-c", STREAM]) as terminal:
        shown = [line.split()[-1] for line in terminal.finish().split("\n") if line]
    assert shown == [end for number in range(LISTS) for end in (f"{number}", *(f"{number}.{row}" for row in range(4)))]
