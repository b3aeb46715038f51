#include "cpu/meeting.h"

#include <algorithm>
#include <array>
#include <limits>

#include "cpu/simd.h"
#include "cpu/stop.h"

namespace alignd::cpu::meeting {
namespace {

using Gain = int32_t;
constexpr double kForever = std::numeric_limits<double>::infinity();

Gain gain_of(Words a, int64_t i, Words b, int64_t j) {
  const bool overlap = a.times[i].start < b.times[j].end && b.times[j].start < a.times[i].end;
  return overlap ? 1 + (a.symbols[i] == b.symbols[j]) : 0;
}

// Widens the intervals until neither their starts nor their ends ever go back.
std::vector<Interval> widened(std::span<const Interval> times) {
  std::vector<Interval> wide(times.begin(), times.end());
  for (size_t i = 1; i < wide.size(); ++i) wide[i].end = std::max(wide[i].end, wide[i - 1].end);
  for (size_t i = wide.size(); i-- > 1;) wide[i - 1].start = std::min(wide[i - 1].start, wide[i].start);
  return wide;
}

// A *place* is the number of a stream's words that lie behind. Only the words between the places `first` and
// `last` can be paired.
struct Window {
  int64_t first = 0, last = 0;

  int64_t places() const { return last - first + 1; }
  // Moves on to a later interval. Both it and the stream are widened.
  void advance(Interval interval, std::span<const Interval> stream) {
    while (first < std::ssize(stream) && stream[first].end <= interval.start) ++first;
    last = std::max(last, first);
    while (last < std::ssize(stream) && stream[last].start < interval.end) ++last;
  }
};

std::vector<Window> windows_of(std::span<const Interval> intervals, Words stream) {
  const std::vector<Interval> times = widened(stream.times);
  std::vector<Window> windows;
  Window window;
  for (const Interval interval : widened(intervals))
    window.advance(interval, times), windows.push_back(window);
  return windows;
}

// The windows of all streams for one segment, and the best gain at each combination of their places.
struct Box {
  std::vector<Window> windows;
  std::vector<Gain> gains;

  double size() const {
    double size = 1;
    for (const Window window : windows) size *= window.places();
    return size;
  }
  int64_t stride(size_t stream) const {
    int64_t stride = 1;
    for (size_t s = 0; s < stream; ++s) stride *= windows[s].places();
    return stride;
  }
  // A place past a window has the gain of the window's last.
  int64_t index(std::span<const int64_t> places) const {
    int64_t index = 0;
    for (size_t s = windows.size(); s-- > 0;)
      index = index * windows[s].places() + std::min(places[s], windows[s].last) - windows[s].first;
    return index;
  }
};

// Calls visit(segment, box) with each segment's box, which has no gains yet.
template <class Visit>
void for_each_box(std::span<const Words> segments, std::span<const Words> streams, Visit visit) {
  std::vector<Interval> spans(segments.size(), {kForever, -kForever});
  for (size_t u = 0; u < segments.size(); ++u) {
    for (const Interval word : segments[u].times)
      spans[u] = {std::min(spans[u].start, word.start), std::max(spans[u].end, word.end)};
  }
  std::vector<std::vector<Interval>> times;
  for (const Words stream : streams) times.push_back(widened(stream.times));
  Box box{std::vector<Window>(streams.size()), {}};
  spans = widened(spans);
  for (size_t u = 0; u < segments.size(); ++u) {
    throw_if_stopped();
    for (size_t s = 0; s < streams.size(); ++s) box.windows[s].advance(spans[u], times[s]);
    visit(segments[u], box);
  }
}

// The gains of `before`, at the places of `box`.
std::vector<Gain> carried(const Box& before, const Box& box) {
  std::vector<Gain> gains(size_t(box.size()));
  std::vector<int64_t> places;
  for (const Window window : box.windows) places.push_back(window.first);
  const Window row = box.windows[0];
  const int64_t known = std::max<int64_t>(before.windows[0].last - row.first, 0);
  for (auto next = gains.begin(); next != gains.end();) {
    const Gain* from = &before.gains[before.index(places)];
    for (int64_t j = 0; j < row.places(); ++j) *next++ = from[std::min(j, known)];
    for (size_t s = 1; s < places.size() && ++places[s] > box.windows[s].last; ++s)
      places[s] = box.windows[s].first;
  }
  return gains;
}

// Raises the box's gains to what they are with the segment on this stream. Each line of the box along the
// stream is a search of its own, and many of them go side by side.
void put_on_stream(Words segment, Words stream, size_t s, std::span<const Gain> before, Box& box) {
  constexpr int kLines = kLanes<Gain>;
  using Lines = Vector<Gain>;
  struct Place {
    Lines gains;
  };
  const Window window = box.windows[s];
  const int64_t places = window.places(), stride = box.stride(s), lines = std::ssize(before) / places;
  std::vector<Place> row(places);
  for (int64_t line = 0; line < lines; line += kLines) {
    std::array<int64_t, kLines> starts;
    for (int k = 0; k < kLines; ++k) {
      const int64_t own = std::min(line + k, lines - 1);
      starts[k] = own / stride * stride * places + own % stride;
    }
    for (int64_t j = 0; j < places; ++j)
      for (int k = 0; k < kLines; ++k) row[j].gains[k] = before[starts[k] + j * stride];
    for (int64_t i = 0; i < segment.size(); ++i) {
      throw_if_stopped();
      Lines diagonal = row[0].gains, left = diagonal;
      for (int64_t j = 1; j < places; ++j) {
        const Lines up = row[j].gains, paired = diagonal + gain_of(segment, i, stream, window.first + j - 1);
        const Lines from_above = paired > up ? paired : up;
        row[j].gains = left = from_above > left ? from_above : left;
        diagonal = up;
      }
    }
    for (int64_t j = 0; j < places; ++j) {
      for (int k = 0; k < kLines; ++k) {
        Gain& best = box.gains[starts[k] + j * stride];
        best = std::max(best, row[j].gains[k]);
      }
    }
  }
}

struct Origin {
  Gain gain;
  int64_t place;
};

// Searches one line again, to learn where the segment starts if it ends at `places`. Among equals a hit goes
// first, then an insertion, a deletion and a substitution, as in meeteval.
Origin origin_on_stream(Words segment, Words stream, size_t s, const Box& before, Window window,
                        std::vector<int64_t> places) {
  std::vector<Origin> row;
  const int64_t last = places[s];
  for (places[s] = window.first; places[s] <= last; ++places[s])
    row.push_back({before.gains[before.index(places)], places[s]});
  for (int64_t i = 0; i < segment.size(); ++i) {
    throw_if_stopped();
    Origin diagonal = row[0];
    for (size_t j = 1; j < row.size(); ++j) {
      const Gain gain = gain_of(segment, i, stream, window.first + j - 1);
      const Origin up = row[j], alone = up.gain > row[j - 1].gain ? up : row[j - 1];
      row[j] = gain == 2 || diagonal.gain + gain > alone.gain ? Origin{diagonal.gain + gain, diagonal.place}
                                                              : alone;
      diagonal = up;
    }
  }
  return row.back();
}

}  // namespace

Work alignment_work(Words reference, Words hypothesis) {
  double cells = 0;
  for (const Window window : windows_of(reference.times, hypothesis)) cells += window.places() - 1;
  return {cells + reference.size() + hypothesis.size(), cells};
}

int64_t align(Words reference, Words hypothesis, std::vector<Edit>* edits) {
  const std::vector<Window> windows = windows_of(reference.times, hypothesis);
  std::vector<Gain> row(hypothesis.size() + 1);
  std::vector<Edit> choices(edits ? size_t(alignment_work(reference, hypothesis).bytes) : 0);
  int64_t reached = 0, cell = 0;
  for (int64_t i = 0; i < reference.size(); ++i) {
    throw_if_stopped();
    for (; reached < windows[i].last; ++reached) row[reached + 1] = row[reached];
    Gain diagonal = row[windows[i].first], left = diagonal;
    for (int64_t j = windows[i].first; j < windows[i].last; ++j) {
      const Gain gain = gain_of(reference, i, hypothesis, j), up = row[j + 1];
      const Gain best = std::max({diagonal + gain, up, left});
      const Edit paired = gain == 2 ? Edit::kHit : Edit::kSubstitution;
      if (edits) choices[cell++] = best == left ? Edit::kInsertion : best == up ? Edit::kDeletion : paired;
      row[j + 1] = left = best, diagonal = up;
    }
  }
  const size_t earlier = edits ? edits->size() : 0;
  for (int64_t i = reference.size(), j = hypothesis.size(); edits && (i > 0 || j > 0);) {
    const Window window = i > 0 ? windows[i - 1] : Window{};
    Edit edit = Edit::kInsertion;
    // No later word has changed the row up to this window.
    if (j <= window.first && (j == 0 || row[j - 1] < row[j])) edit = Edit::kDeletion;
    if (j > window.first && j <= window.last) edit = choices[cell - 1 - (window.last - j)];
    edits->push_back(edit);
    if (edit != Edit::kDeletion) --j;
    if (edit != Edit::kInsertion) --i, cell -= window.places() - 1;
  }
  if (edits) std::reverse(edits->begin() + earlier, edits->end());
  return reference.size() + hypothesis.size() - row[reached];
}

Work combination_work(std::span<const Words> segments, std::span<const Words> streams) {
  Work work;
  double largest = 0;
  for_each_box(segments, streams, [&](Words segment, const Box& box) {
    for (const Window window : box.windows) {
      // A line or two take as long as a vector of them, and fetching a line as long as 16 words.
      if (window.places() > 1)
        work.cells += std::max(box.size(), 16.0 * window.places()) * (segment.size() + 16);
    }
    work.bytes += box.size() * sizeof(Gain) + streams.size() * sizeof(Window);
    largest = std::max(largest, box.size());
  });
  work.bytes += largest * sizeof(Gain);
  return work;
}

std::vector<int64_t> combine(std::span<const Words> segments, std::span<const Words> streams) {
  std::vector<Box> boxes{{std::vector<Window>(streams.size()), {0}}};
  for_each_box(segments, streams, [&](Words segment, Box box) {
    const std::vector<Gain> before = box.gains = carried(boxes.back(), box);
    for (size_t s = 0; s < streams.size(); ++s)
      if (box.windows[s].places() > 1) put_on_stream(segment, streams[s], s, before, box);
    boxes.push_back(std::move(box));
  });
  std::vector<int64_t> chosen(segments.size(), streams.size() - 1), places;
  for (const Words stream : streams) places.push_back(stream.size());
  for (size_t u = segments.size(); u-- > 0;) {
    const Box& box = boxes[u + 1];
    for (size_t s = 0; s < streams.size(); ++s) places[s] = std::min(places[s], box.windows[s].last);
    for (size_t s = 0; s < streams.size(); ++s) {
      if (box.windows[s].places() == 1) continue;
      const Origin origin = origin_on_stream(segments[u], streams[s], s, boxes[u], box.windows[s], places);
      if (origin.gain < box.gains[box.index(places)]) continue;
      chosen[u] = s, places[s] = origin.place;
      break;
    }
  }
  return chosen;
}

}  // namespace alignd::cpu::meeting
