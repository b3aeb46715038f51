"""Downloads the models that are baked into an image. Its arguments are MODEL_IN and MODEL."""

import sys
from pathlib import Path

from huggingface_hub import snapshot_download

place, names = sys.argv[1], [name.strip() for name in sys.argv[2].split(",")]
if place not in ("image", "volume"):
    sys.exit(f"MODEL_IN is {place!r}: it must be image or volume")
for name in names if place == "image" and names != ["none"] else []:
    folder = snapshot_download(name, allow_patterns=["*.json", "*.model", "*.txt", "model*.safetensors"])
    if not any(Path(folder).glob("*.safetensors")):
        sys.exit(f"{name} has no safetensors weights, and alignd reads no others")
