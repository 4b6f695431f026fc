"""Fail, starve and kill each command at every one of its writing steps: python -m benchmarks.crashes [NAME...]"""

import os
import sys

from benchmarks.common import scratch, table
from tests.faults import MODES, SCENARIOS, Sweep


def steps_survived(scenario):
    with scratch() as folder:
        (folder / ".gitconfig").write_text("[user]\n\tname = Test Person\n\temail = test@example.invalid\n")
        os.environ["HOME"] = str(folder)
        sweep = Sweep(folder, scenario)
        return [scenario.__name__.replace("_", " "), *(sweep.run(mode) for mode in MODES)]


if __name__ == "__main__":
    chosen = [scenario for scenario in SCENARIOS if scenario.__name__ in sys.argv[1:]] or SCENARIOS
    table(["Steps tried", "One error", "Disk full", "Killed"], map(steps_survived, chosen))
