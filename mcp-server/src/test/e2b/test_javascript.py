import subprocess
from pathlib import Path

from real_server import LAUNCHER


def test_the_javascript_sdks():
    # Node resolves the imports of a script on stdin from the working folder.
    subprocess.run(
        ["node", "--input-type=module"],
        input=Path(__file__).with_name("sdk.mjs").read_bytes(),
        cwd=LAUNCHER.parents[1] / ".tools" / "e2b-node",
        check=True,
        timeout=120,
    )
