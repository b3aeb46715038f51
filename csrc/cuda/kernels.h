// The launchers. Each queues a whole batch and returns without waiting for it.
//
// The spans and the sequences' labels are host memory, which may be freed on return. Every other pointer is
// device memory. Results mean what they do in cpu/ctc.h, and never depend on what else is in the batch.
#pragma once

#include "common/automaton.h"
#include "common/ctc.h"
#include "common/edit_rows.h"
#include "common/real_targets.h"
#include "cuda/stream.h"

namespace alignd::cuda {

void viterbi(Stream& stream, std::span<const Sequence> batch, std::span<const AlignmentOutput> outputs,
             double* totals);

void forward(Stream& stream, std::span<const Sequence> batch, double* totals);

void occupancies(Stream& stream, std::span<const Sequence> batch, std::span<const OccupancyOutput> outputs,
                 double* totals);

void real_targets(Stream& stream, std::span<const RealTargets> batch, RealPass pass);

// A batch of walks has one type of emissions, and its automata are host memory. Results mean what they do in
// cpu/automaton.h.
void viterbi(Stream& stream, std::span<const Walk> batch, std::span<const PathOutput> outputs,
             double* totals);

// `outputs` is empty if only the totals are wanted.
void baum_welch(Stream& stream, std::span<const Walk> batch, std::span<const OccupancyOutput> outputs,
                bool logs, double* totals);

// The norms of list[i] start at norms + offsets[i], and `offsets` ends with the number of frames.
void inspect(Stream& stream, std::span<const Emissions> list, std::span<const int64_t> offsets, double* norms,
             Inspection* found);

struct TokenPair {
  IntegerRow a;
  IntegerRow b;
};

void edit_distances(Stream& stream, std::span<const TokenPair> pairs, int32_t* distances);

// These three are as in cpu/edit_rows.h. The lengths in `steps` are host memory.
void edit_rows(Stream& stream, std::span<const TokenPair> pairs, int64_t width, int32_t* rows);
void edit_steps(Stream& stream, const Steps& steps, int32_t* rows);
void edit_reductions(Stream& stream, const Steps& steps, const Reduction& reduction, int32_t* results);

}  // namespace alignd::cuda
