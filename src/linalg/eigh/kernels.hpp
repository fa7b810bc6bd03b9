// The launches of eigh.
#pragma once

#include "linalg/spectral/job.hpp"

namespace shoal::eigh {

template <Target Where, class T>
void launch_jacobi(const spectral::Job& job, std::int64_t batch, const TeamShape& shape,
                   Queue queue);

template <Target Where, class T>
void launch_iteration(const spectral::Job& job, std::int64_t batch, const TeamShape& shape,
                      Queue queue);

template <Target Where, class T>
void launch_divide(const spectral::Job& job, std::int64_t batch, const TeamShape& shape,
                   Queue queue);

}  // namespace shoal::eigh
