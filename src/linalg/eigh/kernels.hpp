// The launches of eigh.
#pragma once

#include "linalg/spectral/job.hpp"

namespace shoal::eigh {

template <Target Where, class T>
void launch_small(const spectral::Job& job, std::int64_t batch, const TeamShape& shape,
                  Queue queue);

template <Target Where, class T>
void launch_divide(const spectral::Job& job, std::int64_t batch, const TeamShape& shape,
                   Queue queue);

template <Target Where, class T>
void launch(const spectral::Job& job, std::int64_t batch, const TeamShape& shape, Queue queue) {
  (job.method <= Method::iteration ? launch_small<Where, T>
                                   : launch_divide<Where, T>)(job, batch, shape, queue);
}

}  // namespace shoal::eigh
