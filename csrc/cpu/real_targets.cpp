// The passes around CTC with real-valued targets.
#include "cpu/ctc.h"

namespace alignd::cpu {

void real_targets(const RealTargets& item, RealPass pass) {
  for (int64_t t = 0; t < item.sequence.emissions.frames; ++t) item.run(pass, t, 0, 1);
}

}  // namespace alignd::cpu
