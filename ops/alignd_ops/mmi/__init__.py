"""The maximum mutual information loss over the CTC topology, and a token language model for it."""

from alignd_ops.mmi.loss import MMILoss
from alignd_ops.mmi.ngram import ngram_acceptor

__all__ = ["MMILoss", "ngram_acceptor"]
