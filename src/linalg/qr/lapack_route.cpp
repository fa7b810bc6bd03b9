#include "linalg/qr/lapack_route.hpp"

#include "core/failure.hpp"

namespace shoal::qr {

Plan plan_lapack(const Problem& problem) {
  fail(problem, Status::unavailable, "there is no LAPACK route yet");
}

}  // namespace shoal::qr
