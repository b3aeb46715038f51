// Gives each pair to the quickest search that can take it: bit-parallel rows where every error costs 1,
// vectors for sclite's costs and for compounds, and single cells for markup.
#include "cpu/scorer.h"

#include "cpu/chain_grid.h"
#include "cpu/levenshtein.h"
#include "cpu/network_grid.h"

namespace alignd::cpu::wer {
namespace {

// Up to here, every cost is exact in a float.
constexpr size_t kMostTokens = 1 << 22;

template <class List>
const List& checked(const List& tokens) {
  if (tokens.size() > kMostTokens) {
    throw std::invalid_argument(
        "a text has more than 4,194,304 tokens, which only plain jiwer scoring takes");
  }
  return tokens;
}

}  // namespace

struct Scorer::Scratch {
  template <class List, class Symbol>
  int32_t number(const List& a, const List& b, Interner<Symbol>& symbols) {
    symbols.reset(checked(a).size() + checked(b).size());
    a_numbers.resize(a.size()), b_numbers.resize(b.size());
    for (size_t i = 0; i < a.size(); ++i) a_numbers[i] = symbols.add(a[i]);
    for (size_t j = 0; j < b.size(); ++j) b_numbers[j] = symbols.add(b[j]);
    return symbols.size();
  }

  // Leaves the steps in reverse. Returns false, with no steps, for a pair that is plain jiwer's.
  bool search(const Method& method) {
    if (method.markup && network.reset(method, checked(a_words), checked(b_words), word_symbols)) {
      network_search.trace(network, steps);
      return true;
    }
    a_runs.clear(), b_runs.clear();
    const int32_t alphabet = method.unit == Unit::kChar
                                 ? number(a_words.characters(), b_words.characters(), character_symbols)
                                 : number(a_words, b_words, word_symbols);
    if (method.merge_compounds) {
      compounds.find(a_words, b_numbers, word_symbols, a_runs);
      compounds.find(b_words, a_numbers, word_symbols, b_runs);
    }
    const bool has_compounds = !a_runs.empty() || !b_runs.empty();
    if (method.scoring == Scoring::kJiwer && !has_compounds) return false;
    if (method.scoring == Scoring::kKaldi && !has_compounds && !a_numbers.empty() && !b_numbers.empty()) {
      trace_as_kaldi(alphabet);
    } else {
      chain.reset(method.scoring, a_numbers, b_numbers, a_runs, b_runs);
      chain_search.trace(chain, steps);
    }
    return true;
  }

  // Kaldi first takes an insertion, which is a deletion once the sides are exchanged.
  void trace_as_kaldi(int32_t alphabet) {
    int32_t i = a_numbers.size(), j = b_numbers.size();
    exchanged.reset(b_numbers, a_numbers, alphabet);
    exchanged.trace<Levenshtein::Ties::kInsertionThenSubstitution>([&](Edit mirrored) {
      const bool inserts = mirrored == Edit::kDeletion, deletes = mirrored == Edit::kInsertion;
      const Edit edit = inserts ? Edit::kInsertion : deletes ? Edit::kDeletion : mirrored;
      steps.push_back({int32_t(edit), i - !inserts, i, j - !deletes, j});
      i -= !inserts, j -= !deletes;
    });
  }

  void align_as_jiwer(std::string_view reference, std::string_view hypothesis, Unit unit) {
    edits.clear();
    as_jiwer.align(reference, hypothesis, unit, &edits);
    int32_t i = 0, j = 0;
    for (const Edit edit : edits) {
      steps.push_back({int32_t(edit), i, i + (edit != Edit::kInsertion), j, j + (edit != Edit::kDeletion)});
      i = steps.back().reference_end, j = steps.back().hypothesis_end;
    }
  }

  Words a_words, b_words;
  Interner<Word> word_symbols;
  Interner<int64_t> character_symbols;
  std::vector<int32_t> a_numbers, b_numbers;
  CompoundFinder compounds;
  std::vector<Run> a_runs, b_runs;
  ChainGrid chain;
  PrunedSearch<ChainGrid> chain_search;
  NetworkGrid network;
  PrunedSearch<NetworkGrid> network_search;
  Levenshtein exchanged;
  EditDistance as_jiwer;
  std::vector<Edit> edits;
  std::vector<Step> steps;
};

Scorer::Scorer() : scratch_(std::make_unique<Scratch>()) {}
Scorer::~Scorer() = default;

std::span<const Step> Scorer::align(std::string_view reference, std::string_view hypothesis,
                                    const Method& method) {
  Scratch& scratch = *scratch_;
  scratch.steps.clear();
  if (method.scoring != Scoring::kJiwer || method.merge_compounds || method.markup) {
    scratch.a_words.split(reference);
    scratch.b_words.split(hypothesis);
    if (scratch.search(method)) {
      std::reverse(scratch.steps.begin(), scratch.steps.end());
      return scratch.steps;
    }
  }
  scratch.align_as_jiwer(reference, hypothesis, method.unit);
  return scratch.steps;
}

}  // namespace alignd::cpu::wer
