"""Follows docs/tutorial.md in a scratch folder, with each run shortened, and checks its result.

    python3 tools/ci/tutorial.py PROGRAM

A `yaml` or `python` block is saved under the name in its first line, and the `sh` blocks run in one shell.
"""

import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
STEPS, FRAME_INTERVAL = 200, 50

# The page needs the Python that has MDTraj, which is the one that runs this.
PREAMBLE = f"""
python3() {{ {shlex.quote(sys.executable)} "$@"; }}
tallymd() {{
    if [[ $1 == run && $2 != minimise.yaml ]]; then
        set -- "$@" --steps {STEPS}
        if grep -q trajectory: "$2"; then set -- "$@" --set output.trajectory_interval={FRAME_INTERVAL}; fi
    fi
    command tallymd "$@"
}}
"""


def script_of(page: str) -> str:
    script = PREAMBLE
    for language, body in re.findall(r"^```(\w+)\n(.*?)^```", page, re.DOTALL | re.MULTILINE):
        name = body.splitlines()[0].removeprefix("# ")
        script += body if language == "sh" else f"printf %s {shlex.quote(body)} > {shlex.quote(name)}\n"
    return script


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "inputs").symlink_to(ROOT / "inputs")
        (folder / "build").symlink_to(Path(sys.argv[1]).resolve().parent)
        command = ["bash", "-euo", "pipefail", "-c", script_of((ROOT / "docs/tutorial.md").read_text())]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            sys.exit(f"{done.stdout[-2000:]}{done.stderr[-4000:]}\nFAILED: exit status {done.returncode}")
        plotted = (folder / "out/tutorial/rmsd.svg").exists()
    result = done.stdout.splitlines()[-1]
    frames, rmsd = map(float, re.findall(r"[\d.]+", result))
    if not plotted or frames != STEPS // FRAME_INTERVAL + 1 or not 0.005 < rmsd < 0.1:
        sys.exit(f"FAILED: {result}")
    print(f"ok: {result}")


if __name__ == "__main__":
    main()
