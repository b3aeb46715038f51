"""Logging, the same in the front process and the workers."""

import logging


def configure_logging() -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    for name in ("alignd", "alignd_ops"):
        logging.getLogger(name).setLevel(logging.INFO)
