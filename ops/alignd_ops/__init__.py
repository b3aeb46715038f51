"""Native PyTorch ops for forced alignment, CTC scoring and edit distance, compiled on first use."""

from alignd_ops import ragged
from alignd_ops.ctc import TokenSpan, ctc_loss, forced_align, merge_tokens
from alignd_ops.edit import Alignments, Edit, Steps, align_steps, align_texts, align_tokens, edit_distance, error_counts
from alignd_ops.jit import BuildError
from alignd_ops.native import is_out_of_memory
from alignd_ops.occupancy import Occupancies, ctc_occupancies
from alignd_ops.selfcheck import SelfCheckError, self_check

__all__ = [
    "Alignments",
    "BuildError",
    "Edit",
    "Occupancies",
    "SelfCheckError",
    "Steps",
    "TokenSpan",
    "align_steps",
    "align_texts",
    "align_tokens",
    "ctc_loss",
    "ctc_occupancies",
    "edit_distance",
    "error_counts",
    "forced_align",
    "is_out_of_memory",
    "merge_tokens",
    "ragged",
    "self_check",
]
