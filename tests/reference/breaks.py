"""Writes breaks.json: the RSS at the hinges that R's `segmented` and pwlf find.

From the root of the checkout: python -m tests.reference.breaks
"""

import json
import subprocess
from pathlib import Path

import pwlf

from tests.estimators.segmented.problems import bent


def peers(seeds):
    problems = [bent(seed) for seed in seeds]
    text = json.dumps([{"x": list(p.x), "y": list(p.y), "count": count} for p, count in problems])
    command = ["Rscript", Path(__file__).with_suffix(".R")]
    in_r = json.loads(subprocess.check_output(command, input=text, text=True))
    for seed, (problem, count), from_r in zip(seeds, problems, in_r, strict=True):
        from_pwlf = pwlf.PiecewiseLinFit(problem.x, problem.y, seed=1).fit(count + 1)[1:-1]
        yield {
            "seed": seed,
            "line": problem.rss(),
            "segmented": problem.rss(from_r) if from_r else None,
            "pwlf": problem.rss(from_pwlf),
        }


if __name__ == "__main__":
    lines = ",\n".join(map(json.dumps, peers(range(100))))
    Path(__file__).with_suffix(".json").write_text(f"[\n{lines}\n]\n", encoding="utf-8")
