// Levenshtein distance, a block per pair, as a wave of bit-parallel stripes.
//
// The longer side gives the rows. A thread keeps a stripe of 16 rows in registers and walks along the
// columns, one column behind the lane above it in the table, whose carry it gets by shuffle. A warp's strip
// is 512 rows. The warps follow one another in *rounds* of 16 steps, through one carry per column in the
// exchange. The distance is the last column's top cell plus all of its vertical differences.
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

struct Table {
  Tokens rows;
  Tokens columns;
  void* carries;  // the exchange: for each column, the carry below the last strip that has passed it
};

ALIGND_DEVICE int64_t token(const Tokens& tokens, int64_t i) {
  const int64_t at = i * tokens.stride;
  return tokens.wide ? static_cast<const int64_t*>(tokens.data)[at]
                     : static_cast<const int32_t*>(tokens.data)[at];
}

class Stripe {
 public:
  // Rows past the table's end repeat the last one. They only affect rows below them.
  ALIGND_DEVICE Stripe(const Table& table, int64_t strip)
      : first_row_(strip * kStripRows + lane_index() * kRows),
        takes_carries_(strip > 0),
        gives_carries_((strip + 1) * kStripRows < table.rows.length) {
#pragma unroll
    for (int r = 0; r < kRows; ++r)
      symbols_[r] = token(table.rows, smaller(first_row_ + r, table.rows.length - 1));
  }

  ALIGND_DEVICE void run_round(const Tokens& columns, Carry* carries, int64_t round) {
#pragma unroll 4
    for (int step = 0; step < kRound; ++step) {
      const int64_t j = round * kRound + step - lane_index();
      const bool inside = j >= 0 && j < columns.length;
      const int64_t symbol = token(columns, inside ? j : 0);
      uint32_t matches = 0;
#pragma unroll
      for (int r = 0; r < kRows; ++r) matches |= uint32_t(symbols_[r] == symbol) << r;
      int above = from_lane_below(below_);
      if (lane_index() == 0) above = takes_carries_ && inside ? carries[j] : kCarryUp;
      if (inside) below_ = column_.advance(matches, Carry(above), kRows - 1);
      if (inside && gives_carries_ && lane_index() == kLanes - 1) carries[j] = Carry(below_);
    }
  }

  // The sum of the vertical differences in the column that it has reached.
  ALIGND_DEVICE int rise(int64_t rows) const {
    const uint32_t real = (1u << larger<int64_t>(0, smaller<int64_t>(kRows, rows - first_row_))) - 1;
    return __popc(uint32_t(column_.up) & real) - __popc(uint32_t(column_.down) & real);
  }

 private:
  const int64_t first_row_;
  const bool takes_carries_, gives_carries_;
  int64_t symbols_[kRows];
  StripeColumn column_;
  int below_ = 0;
};

__global__ void __launch_bounds__(kMostEditWarps* kLanes, 1)
    distance_kernel(const int64_t* items, const Table* tables, int32_t* distances) {
  const int64_t item = items[blockIdx.x];
  const Table table = tables[item];
  if (table.columns.length == 0) {
    if (threadIdx.x == 0) distances[item] = int32_t(table.rows.length);
    return;
  }
  Carry* carries = find_exchange<Carry>(table.carries);
  const int64_t strips = divide_up(table.rows.length, kStripRows);
  const int64_t rounds = divide_up(table.columns.length + kLanes - 1, kRound);
  int rise = 0;
  for (int64_t first = 0; first < strips; first += warp_count()) {
    const int64_t busy = smaller<int64_t>(warp_count(), strips - first);
    Stripe stripe(table, first + warp_index());
    for (int64_t time = 0; time < rounds + kLagRounds * (busy - 1); ++time) {
      const int64_t round = time - kLagRounds * warp_index();
      if (warp_index() < busy && round >= 0 && round < rounds)
        stripe.run_round(table.columns, carries, round);
      __syncthreads();  // this round's carries are written
    }
    rise += stripe.rise(table.rows.length);
  }

  static_assert(kMostEditWarps * sizeof(int) <= kReductionBytes);
  int* rises = shared_memory<int>();
  rise = sum_lanes(rise);
  if (lane_index() == 0) rises[warp_index()] = rise;
  __syncthreads();  // every warp's rise is written
  if (threadIdx.x > 0) return;
  int64_t distance = table.columns.length;
  for (int warp = 0; warp < warp_count(); ++warp) distance += rises[warp];
  distances[item] = int32_t(distance);
}

}  // namespace

void edit_distances(Stream& stream, std::span<const TokenPair> pairs, int32_t* distances) {
  Workspace workspace;
  Plan plan(kMostEditWarps);
  std::vector<Table> tables(pairs.size());
  for (size_t i = 0; i < pairs.size(); ++i) {
    Table& table = tables[i];
    table = {pairs[i].a, pairs[i].b, nullptr};
    if (table.rows.length < table.columns.length) std::swap(table.rows, table.columns);
    const int64_t strips = divide_up(table.rows.length, kStripRows);
    plan.add(workspace, i, strips, table.carries, strips > 1 ? table.columns.length * sizeof(Carry) : 0);
  }
  const Table* on_device = nullptr;
  plan.send(workspace);
  workspace.send(on_device, tables.data(), tables.size());
  workspace.commit(stream);
  plan.launch_all(stream, "edit distance", distance_kernel, on_device, distances);
}

}  // namespace alignd::cuda
