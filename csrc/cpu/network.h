// A text with markup as a network. Its tokens are `{`, `/` and `}` around alternatives, `@` for no word,
// `(word)` for an optional word, and words; a backslash in front makes any token a plain word.
#pragma once

#include <stdexcept>

#include "cpu/pruned_search.h"
#include "cpu/words.h"

namespace alignd::cpu::wer {

inline std::string_view spelling_of(const Word& word) {
  return {reinterpret_cast<const char*>(word.data), word.size};
}

// The move that leads to a place.
struct Arc {
  enum Kind : uint8_t { kWord, kOptional, kNothing, kJoin };
  enum Part : uint8_t { kWhole, kBeginning, kEnding };  // of a word: `fish`, `fi-` or `-ish`
  Kind kind = kNothing;
  Part part = kWhole;
  int32_t from = 0;
  int32_t or_from = 0;  // a join's second source, which loses ties
  int32_t token = 0, symbol = 0;
  std::string_view spelling = {};

  bool has_word() const { return kind <= kOptional; }
};

class Network {
 public:
  std::vector<Arc> arcs;

  // Lays out `places` to match the arcs. Returns whether the text has any markup.
  bool read(const Words& words, bool fragments, Interner<Word>& symbols, std::vector<Place>& places) {
    arcs.assign(1, {});
    places.assign(1, {});
    std::vector<Alternation> open;
    bool marked = false;
    int32_t at = 0;
    for (int32_t t = 0; t < int32_t(words.size()); ++t) {
      const std::string_view token = spelling_of(words[t]);
      if (token == "{") {
        if (open.size() == kDeepest) throw std::invalid_argument("alternations are nested too deeply");
        open.push_back({at, -1});
      } else if (token == "/" || token == "}") {
        if (open.empty()) throw std::invalid_argument("a / or } stands outside any alternation");
        auto& [start, joined] = open.back();
        if (at == start) at = add({.from = at}, places);
        joined = joined < 0 ? at : add({.kind = Arc::kJoin, .from = joined, .or_from = at}, places);
        at = token == "/" ? start : joined;
        if (token == "}") open.pop_back();
        marked = true;
      } else {
        at = add(token == "@" ? Arc{.from = at} : word_arc(token, t, at, fragments, symbols), places);
        marked |= arcs[at].spelling.size() != token.size() || arcs[at].part != Arc::kWhole;
      }
    }
    if (!open.empty()) throw std::invalid_argument("an alternation lacks its }");
    return marked;
  }

 private:
  static constexpr size_t kDeepest = 32;

  struct Alternation {
    int32_t start, joined;  // the places before it, and after its alternatives so far
  };

  // As in sclite, an optional word is never an ending.
  static Arc::Part part_of(std::string_view word, bool optional) {
    if (word.size() < 2) return Arc::kWhole;
    return word.front() == '-' && !optional ? Arc::kEnding
           : word.back() == '-'             ? Arc::kBeginning
                                            : Arc::kWhole;
  }

  static Arc word_arc(std::string_view word, int32_t token, int32_t from, bool fragments,
                      Interner<Word>& symbols) {
    const bool optional = word.size() > 2 && word.front() == '(' && word.back() == ')';
    if (optional || (word.size() > 1 && word.front() == '\\'))
      word = word.substr(1, word.size() - 1 - optional);
    const auto* data = reinterpret_cast<const uint8_t*>(word.data());
    return {.kind = optional ? Arc::kOptional : Arc::kWord,
            .part = fragments ? part_of(word, optional) : Arc::kWhole,
            .from = from,
            .token = token,
            .symbol = symbols.add({leading_bytes(data, word.size()), data, uint32_t(word.size())}),
            .spelling = word};
  }

  int32_t add(const Arc& arc, std::vector<Place>& places) {
    const int32_t place = arcs.size();
    Place &first = places[arc.from], &second = places[arc.kind == Arc::kJoin ? arc.or_from : arc.from];
    first.last_use = second.last_use = place;
    places.push_back({std::min(first.fewest, second.fewest) + (arc.kind == Arc::kWord),
                      std::max(first.most, second.most) + arc.has_word(), place + 1});
    arcs.push_back(arc);
    return place;
  }
};

}  // namespace alignd::cpu::wer
