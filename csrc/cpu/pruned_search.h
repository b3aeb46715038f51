// The cheapest path through a grid of edit costs, in memory that is linear in the grid's sides.
//
// A sweep fills rows from the top, and keeps only the cells whose cost, plus the least that the way to the
// goal can cost, is within a bound. Once the bound is high enough to reach the goal, every cheapest path lies
// within the kept cells, so the cost and the choice among ties are those of the whole grid. A sweep keeps a
// few rows as checkpoints. The trace sweeps again from each, towards a cell whose cost it knows, and that
// leaves a narrow strip.
#pragma once

#include <algorithm>
#include <vector>

#include "cpu/scorer.h"
#include "cpu/simd.h"
#include "cpu/stop.h"

namespace alignd::cpu::wer {

// A row or a column: a place in one side's text. Place 0 is the start, and the last is the end.
struct Place {
  int32_t fewest = 0;    // the fewest tokens, on any way from the start, that cost a gap if left unpaired
  int32_t most = 0;      // the most tokens on any way from the start
  int32_t last_use = 0;  // the last place that is reached from this one in one move
};

struct Cell {
  int32_t row, column;
};

// The kept cells of a row, from `begin` up to `end`. One cell before them and a vector after them are kFar.
template <class Cost>
class Row {
 public:
  static constexpr Cost kFar = 1 << 30;
  int32_t begin = 0, end = 0;

  void keep(const Cost* whole_row, int32_t first, int32_t stop) {
    *this = {};
    if (first >= stop) return;
    begin = first, end = stop;
    values_ = std::make_unique_for_overwrite<Cost[]>(end - begin + kLanes<Cost> + 1);
    values_[0] = kFar;
    std::fill_n(std::copy(whole_row + begin, whole_row + end, &values_[1]), kLanes<Cost>, kFar);
  }

  bool empty() const { return begin == end; }
  const Cost* address(int32_t column) const { return values_.get() + (column - begin + 1); }
  Cost operator[](int32_t column) const { return column >= begin && column < end ? *address(column) : kFar; }

 private:
  std::unique_ptr<Cost[]> values_;
};

// A Grid has:
//   Cost, gap, rows, columns      the last two are vectors of Place
//   cost(value, column)           the cost that a stored value stands for
//   fill(i, table, goal, values)  computes row i into `values`, and returns the range of columns that it set
//   step_back(cell, table, steps) adds the step that leads to the cell, and returns the cell before
template <class Grid>
struct Goal {
  using Cost = typename Grid::Cost;
  const Grid& grid;
  Cell cell;
  double bound;

  int64_t least_cost_from(int32_t i, int32_t j) const {
    const Place &a = grid.rows[i], &a_end = grid.rows[cell.row];
    const Place &b = grid.columns[j], &b_end = grid.columns[cell.column];
    const int32_t deleted = (a_end.fewest - a.fewest) - (b_end.most - b.most);
    const int32_t inserted = (b_end.fewest - b.fewest) - (a_end.most - a.most);
    return int64_t(grid.gap) * std::max({0, deleted, inserted});
  }

  bool admits(int32_t i, int32_t j, Cost value) const {
    return grid.cost(value, j) + double(least_cost_from(i, j)) <= bound;
  }
};

template <class Grid>
class PrunedSearch {
 public:
  // Appends the steps, from the last to the first.
  void trace(const Grid& grid, std::vector<Step>& steps) {
    const int32_t rows = grid.rows.size(), columns = grid.columns.size();
    table_.resize(std::max<size_t>(table_.size(), rows));
    values_.resize(std::max<size_t>(values_.size(), columns + 2 * kLanes<Cost>));
    Goal<Grid> goal{grid, {rows - 1, columns - 1}, 0};
    const int32_t stride = stride_for(rows, columns);
    for (double slack = kFirstSlack * grid.gap;;) {
      goal.bound = goal.least_cost_from(0, 0) + slack;
      const int32_t reached = sweep(goal, 0, stride);
      // With the rounding of float costs, a path right at the bound may have lost a rival.
      if (reached == rows && cost_at(grid, goal.cell) + kRounding <= goal.bound) break;
      slack *= std::clamp(1.25 * rows / reached, 1.5, 4.0);  // as if the errors went on at the same rate
    }
    walk_back(grid, 0, stride, goal.cell, steps);
  }

 private:
  using Cost = typename Grid::Cost;
  static constexpr int kFirstSlack = 64;
  static constexpr double kRounding = 2;
  static constexpr int32_t kCheckpoints = 32;
  static constexpr int64_t kMostKeptCells = 1 << 20;

  // The distance between checkpoints; 1 keeps every row.
  static int32_t stride_for(int64_t rows, int64_t width) {
    return rows * width <= kMostKeptCells ? 1 : divide_up(rows, kCheckpoints);
  }

  double cost_at(const Grid& grid, Cell cell) const {
    return grid.cost(table_[cell.row][cell.column], cell.column);
  }

  // Fills the rows from `first` to the goal's, and returns the row at which it stopped.
  int32_t sweep(const Goal<Grid>& goal, int32_t first, int32_t stride) {
    const std::vector<Place>& rows = goal.grid.rows;
    int32_t last_reachable = first == 0 ? 0 : goal.cell.row, i = first;
    widest_ = 0;
    passing_.clear();
    for (; i <= std::min(goal.cell.row, last_reachable); ++i) {
      if (i % 16 == 15) throw_if_stopped();
      auto [begin, end] = goal.grid.fill(i, table_.data(), goal, values_.data());
      while (begin < end && !goal.admits(i, begin, values_[begin])) ++begin;
      while (begin < end && !goal.admits(i, end - 1, values_[end - 1])) --end;
      table_[i].keep(values_.data(), begin, end);
      widest_ = std::max(widest_, end - begin);
      if (begin < end) last_reachable = std::max(last_reachable, rows[i].last_use);
      if (stride == 1) continue;
      std::erase_if(passing_, [&](int32_t row) {
        if (rows[row].last_use == i) table_[row] = {};
        return rows[row].last_use == i;
      });
      if ((i - first) / stride == (rows[i].last_use - first) / stride) passing_.push_back(i);
    }
    return i;
  }

  // Follows the path until it leaves the rows of the last sweep, and frees them.
  void walk_back(const Grid& grid, int32_t first, int32_t stride, Cell& cell, std::vector<Step>& steps) {
    const int32_t last = cell.row, width = widest_;
    while (cell.row >= first && (cell.row > 0 || cell.column > 0)) {
      if (stride == 1) {
        cell = grid.step_back(cell, table_.data(), steps);
      } else {
        const int32_t checkpoint = cell.row - (cell.row - first) % stride;
        const int32_t inner = stride_for(cell.row - checkpoint + 1, width);
        sweep({grid, cell, cost_at(grid, cell) + kRounding}, checkpoint, inner);
        walk_back(grid, checkpoint, inner, cell, steps);
      }
    }
    for (int32_t i = first; i <= last; ++i) table_[i] = {};
  }

  std::vector<Row<Cost>> table_;
  std::vector<Cost> values_;      // the row being filled, by column
  std::vector<int32_t> passing_;  // rows that are no checkpoints, and go after their last use
  int32_t widest_ = 0;            // of the last sweep's rows
};

}  // namespace alignd::cpu::wer
