// The last column of a Levenshtein table, a block per pair, as a wave of bit-parallel stripes.
//
// A thread keeps a stripe of 16 rows in registers and walks along the columns, one column behind the lane
// above it in the table, whose carry it gets by shuffle. A warp's strip is 512 rows. The warps follow one
// another in *rounds* of 16 steps, through one carry per column in the exchange. The carries that a thread
// takes add up to the cell above its stripe, and its vertical differences give the rest.
#include "common/edit.h"
#include "cuda/kernels.h"
#include "cuda/launch.cuh"

namespace alignd::cuda {
namespace {

constexpr int kRows = 16;
constexpr int kStripRows = kRows * kLanes;
constexpr int kRound = 16;
constexpr int kMostEditWarps = 16;
// A column leaves a warp kLanes - 1 steps after it came in. The next warp reads it in a later round.
constexpr int kLagRounds = (kRound - 1 + kLanes - 1) / kRound + 1;

// More carries than this are kept in device memory.
constexpr int64_t kMostSharedCarries = kMostEditWarps * kStripRows;

struct Table {
  IntegerRow rows;
  IntegerRow columns;
  int32_t* cells;  // gets the last column's cells from `begin` up to `end`; past the rows they repeat
  int64_t begin, end;
  void* carries =
      nullptr;  // the exchange: for each column, the carry below the last strip that has passed it
};

class Stripe {
 public:
  // Rows past the table's end repeat the last one. They only affect rows below them.
  ALIGND_DEVICE Stripe(const Table& table, int64_t strip)
      : first_row_(strip * kStripRows + lane_index() * kRows),
        takes_carries_(strip > 0),
        gives_carries_((strip + 1) * kStripRows < table.rows.length),
        above_(uint32_t(first_row_)) {
#pragma unroll
    for (int r = 0; r < kRows; ++r) symbols_[r] = table.rows[smaller(first_row_ + r, table.rows.length - 1)];
  }

  ALIGND_DEVICE void run_round(const IntegerRow& columns, Carry* carries, int64_t round) {
#pragma unroll 4
    for (int step = 0; step < kRound; ++step) {
      const int64_t j = round * kRound + step - lane_index();
      const bool inside = j >= 0 && j < columns.length;
      const int64_t symbol = columns[inside ? j : 0];
      uint32_t matches = 0;
#pragma unroll
      for (int r = 0; r < kRows; ++r) matches |= uint32_t(symbols_[r] == symbol) << r;
      int above = from_lane_below(below_);
      if (lane_index() == 0) above = takes_carries_ && inside ? carries[j] : kCarryUp;
      if (inside) {
        below_ = column_.advance(matches, Carry(above), kRows - 1);
        above_ += carry_value(Carry(above));
      }
      if (inside && gives_carries_ && lane_index() == kLanes - 1) carries[j] = Carry(below_);
    }
  }

  // After the last round. The warp shares out the cells past the last row, if that is one of its own.
  ALIGND_DEVICE void write(const Table& table) const {
    const int64_t rows = table.rows.length;
    int32_t cell = int32_t(above_);
    for (int r = 0; r < kRows && first_row_ + r < rows; ++r) {
      cell += int(column_.up >> r & 1) - int(column_.down >> r & 1);
      if (first_row_ + r + 1 >= table.begin) table.cells[first_row_ + r + 1 - table.begin] = cell;
    }
    cell = from_lane(cell, int((rows - 1) % kStripRows / kRows));
    if (first_row_ / kStripRows != (rows - 1) / kStripRows) return;
    for (int64_t i = rows + 1 + lane_index(); i < table.end; i += kLanes) table.cells[i - table.begin] = cell;
  }

 private:
  const int64_t first_row_;
  const bool takes_carries_, gives_carries_;
  uint32_t above_;  // the cell above the stripe; past the table's end it may wrap
  int64_t symbols_[kRows];
  BasicStripeColumn<uint32_t> column_;
  int below_ = 0;
};

__global__ void __launch_bounds__(kMostEditWarps* kLanes, 1)
    column_kernel(const int64_t* items, const Table* tables) {
  const Table table = tables[items[blockIdx.x]];
  // The top cell, which is all there is without rows.
  const int64_t top_end = table.rows.length == 0 ? table.end : 1;
  for (int64_t i = table.begin + threadIdx.x; i < top_end; i += blockDim.x)
    table.cells[i] = int32_t(table.columns.length);

  Carry* carries = find_exchange<Carry>(table.carries);
  const int64_t strips = divide_up(table.rows.length, kStripRows);
  const int64_t rounds = table.columns.length == 0 ? 0 : divide_up(table.columns.length + kLanes - 1, kRound);
  for (int64_t first = 0; first < strips; first += warp_count()) {
    const int64_t busy = smaller<int64_t>(warp_count(), strips - first);
    Stripe stripe(table, first + warp_index());
    for (int64_t time = 0; time < rounds + kLagRounds * (busy - 1); ++time) {
      const int64_t round = time - kLagRounds * warp_index();
      if (warp_index() < busy && round >= 0 && round < rounds)
        stripe.run_round(table.columns, carries, round);
      __syncthreads();  // this round's carries are written
    }
    stripe.write(table);
  }
}

void fill(Stream& stream, std::vector<Table> tables) {
  Workspace workspace;
  Plan plan(kMostEditWarps);
  for (size_t i = 0; i < tables.size(); ++i) {
    const int64_t strips = divide_up(tables[i].rows.length, kStripRows);
    const int64_t carries = strips > 1 ? tables[i].columns.length : 0;
    // So many strips make it tiled.
    const int64_t planned = carries > kMostSharedCarries ? kMostEditWarps + 1 : strips;
    plan.add(workspace, i, planned, tables[i].carries, carries * sizeof(Carry));
  }
  const Table* on_device = nullptr;
  plan.send(workspace);
  workspace.send(on_device, tables.data(), tables.size());
  workspace.commit(stream);
  plan.launch_all(stream, "edit distance", column_kernel, on_device);
}

}  // namespace

void edit_distances(Stream& stream, std::span<const TokenPair> pairs, int32_t* distances) {
  std::vector<Table> tables;
  for (auto [longer, shorter] : pairs) {
    if (longer.length < shorter.length) std::swap(longer, shorter);
    tables.push_back({longer, shorter, distances++, longer.length, longer.length + 1});
  }
  fill(stream, std::move(tables));
}

void edit_rows(Stream& stream, std::span<const TokenPair> pairs, int64_t width, int32_t* rows) {
  std::vector<Table> tables;
  for (const auto& [a, b] : pairs) tables.push_back({b, a, rows + tables.size() * width, 0, width});
  fill(stream, std::move(tables));
}

}  // namespace alignd::cuda
