// Runs the CPU kernels without torch, so that they can be tested under an emulator.
//
// Each request on stdin is a line, and gets a line of numbers:
//   ctc FRAMES CLASSES LENGTH BLANK LOOP scores... labels...  ->  forward sum, sum of norms, best score,
//   path... wer REFERENCE|HYPOTHESIS                                  ->  edits...
#include <cstdio>
#include <iostream>
#include <string>

#include "cpu/ctc.h"
#include "cpu/edit_distance.h"

namespace {

using namespace alignd;

void answer_ctc() {
  int64_t frames, classes, length;
  int32_t blank;
  bool label_loop;
  std::cin >> frames >> classes >> length >> blank >> label_loop;
  std::vector<float> scores(frames * classes);
  std::vector<int32_t> labels(length), path(frames);
  std::vector<double> norms(frames);
  std::string number;
  for (float& score : scores) std::cin >> number, score = std::stof(number);
  for (int32_t& label : labels) std::cin >> label;
  const Emissions emissions{scores.data(), DType::kFloat32, frames, classes, classes, 1};
  const Sequence sequence{emissions, labels.data(), length, blank, label_loop};
  std::printf("%.17g %.17g %.17g", cpu::ForwardBackward()(sequence),
              cpu::Inspector()(emissions, norms.data()).total_norm, cpu::Viterbi()(sequence, {path.data()}));
  for (const int32_t c : path) std::printf(" %d", c);
}

void answer_wer() {
  std::string reference, hypothesis;
  std::getline(std::getline(std::cin, reference, '|'), hypothesis);
  std::vector<Edit> edits;
  cpu::EditDistance().align(reference, hypothesis, cpu::Unit::kWord, &edits);
  for (const Edit edit : edits) std::printf(" %d", int(edit));
}

}  // namespace

int main() {
  std::ios::sync_with_stdio(false);
  for (std::string request; std::cin >> request; std::puts(""))
    request == "ctc" ? answer_ctc() : answer_wer();
}
