// Turns a table in JSON from columns into rows: {"a":[1,2],"b":[3,4]} into [{"a":1,"b":3},{"a":2,"b":4}].
#pragma once

#include <cstring>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace alignd::cpu {

// The text has no spaces, and its cells are numbers, strings and literals.
class JsonTable {
 public:
  explicit JsonTable(std::string_view text) : text_(text) {
    cells_.reserve(text.size() / 4);
    expect(take('{'));
    do {
      keys_.push_back(value());
      expect(take(':') && take('['));
      if (!take(']')) {
        do cells_.push_back(value());
        while (take(','));
        expect(take(']'));
      }
      if (keys_.size() == 1) rows_ = cells_.size();
      expect(cells_.size() == rows_ * keys_.size());
    } while (take(','));
    expect(take('}') && at_ == text_.size());
  }

  // Of what write_rows() writes.
  size_t size() const {
    size_t size = rows_ > 0 ? 1 + 2 * rows_ : 2;
    for (const auto key : keys_) size += rows_ * (key.size() + 2);
    for (const auto cell : cells_) size += cell.size();
    return size;
  }

  void write_rows(char* out) const {
    const auto put = [&](char before, std::string_view part) {
      *out++ = before;
      std::memcpy(out, part.data(), part.size());
      out += part.size();
    };
    *out++ = '[';
    for (size_t row = 0; row < rows_; ++row) {
      if (row > 0) *out++ = ',';
      for (size_t column = 0; column < keys_.size(); ++column) {
        put(column == 0 ? '{' : ',', keys_[column]);
        put(':', cells_[column * rows_ + row]);
      }
      *out++ = '}';
    }
    *out = ']';
  }

 private:
  static void expect(bool holds) {
    if (!holds) throw std::invalid_argument("the JSON must be an object of flat arrays of one length");
  }

  bool take(char mark) { return at_ < text_.size() && text_[at_] == mark && ++at_; }

  std::string_view value() {
    const size_t first = at_;
    if (take('"')) {
      while (!take('"')) {
        take('\\');
        expect(++at_ < text_.size());
      }
    } else {
      for (; at_ < text_.size() && text_[at_] != ',' && text_[at_] != ']'; ++at_)
        expect(text_[at_] != '[' && text_[at_] != '{');
    }
    return text_.substr(first, at_ - first);
  }

  std::string_view text_;
  size_t at_ = 0, rows_ = 0;
  std::vector<std::string_view> keys_, cells_;  // the cells column by column
};

}  // namespace alignd::cpu
