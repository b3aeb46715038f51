"""Runs the real sclite, as a peer."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

PROGRAM = shutil.which("sclite") or shutil.which("sclite", path="/usr/lib/sctk/bin")
ABSENT = "needs sclite: `apt install sctk`"


def counts_of_files(reference, hypothesis, *flags, formats=("trn", "trn")):
    """Each utterance's hits, substitutions, deletions and insertions, by sclite's id for it. Case matters."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "r").write_text(reference)
        Path(folder, "h").write_text(hypothesis)
        ids = ["-i", "spu_id"] * (formats[0] == "trn")
        command = [PROGRAM, "-r", "r", formats[0], "-h", "h", formats[1], *ids, "-s", "-e", "utf-8", *flags]
        report = subprocess.check_output([*command, "-f", "0", "-o", "pra", "stdout"], cwd=folder, encoding="utf-8")
    found = re.findall(r"^id: \((.*?)\)$.*?^Scores: \(#C #S #D #I\) (.*?)$", report, re.MULTILINE | re.DOTALL)
    return {key: list(map(int, numbers.split())) for key, numbers in found}


def counts(references, hypotheses, *flags):
    files = ("".join(f"{text} (s-{i})\n" for i, text in enumerate(texts)) for texts in (references, hypotheses))
    found = counts_of_files(*files, *flags)
    return [found[f"s-{i}"] for i in range(len(references))]
