// Every op's schema. The Python functions that call them say what the arguments mean.
#include <torch/csrc/stable/library.h>

STABLE_TORCH_LIBRARY(alignd, library) {
  library.def(
      "forced_align(Tensor log_probs, Tensor targets, Tensor? input_lengths, Tensor? target_lengths, int "
      "blank, "
      "bool label_loop) -> (Tensor, Tensor)");
  library.def("merge_tokens(Tensor tokens, Tensor scores, int blank) -> (Tensor, Tensor)");
  library.def(
      "ctc_forward(Tensor log_probs, Tensor targets, Tensor input_lengths, Tensor target_lengths, int blank, "
      "bool label_loop) -> Tensor");
  library.def(
      "ctc_occupancies(Tensor log_probs, Tensor targets, Tensor input_lengths, Tensor target_lengths, "
      "int blank, bool label_loop) -> (Tensor, Tensor)");
  library.def("ragged_inspect(Tensor[] emissions) -> (Tensor, Tensor)");
  library.def(
      "ragged_align(Tensor[] emissions, Tensor targets, Tensor items, Tensor norms) -> (Tensor, Tensor, "
      "Tensor, "
      "Tensor)");
  library.def("ragged_forward(Tensor[] emissions, Tensor targets, Tensor items) -> Tensor");
  library.def(
      "search_word_graph(Tensor scores, Tensor edges, Tensor costs, Tensor labels, int blank, "
      "int first_looping, int exact_cells, Tensor stop) -> (float, bool, Tensor, Tensor)");
  library.def("edit_distance(Tensor a, Tensor a_len, Tensor b, Tensor b_len) -> Tensor");
  library.def("align_tokens(Tensor a, Tensor a_len, Tensor b, Tensor b_len) -> (Tensor, Tensor)");
  library.def(
      "align_texts(Tensor references, Tensor hypotheses, bool by_character, bool with_edits) -> (Tensor, "
      "Tensor)");
  library.def(
      "score_texts(Tensor references, Tensor hypotheses, bool by_character, int scoring, "
      "bool merge_compounds, bool markup, bool fragments, bool with_steps) -> (Tensor, Tensor, Tensor)");
}
