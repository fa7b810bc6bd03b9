// The launches of svd.
#pragma once

#include "linalg/spectral/job.hpp"

namespace shoal::svd {

template <Target Where, class T>
void launch_jacobi(const spectral::Job& job, std::int64_t batch, const TeamShape& shape,
                   Queue queue);

template <Target Where, class T>
void launch_iteration(const spectral::Job& job, std::int64_t batch, const TeamShape& shape,
                      Queue queue);

template <Target Where, class T>
void launch_divide(const spectral::Job& job, std::int64_t batch, const TeamShape& shape,
                   Queue queue);

}  // namespace shoal::svd
