#include "linalg/blocked/finish.hpp"

#include <algorithm>

#include "linalg/blocked/moves.hpp"
#include "linalg/blocked/screening.hpp"

namespace shoal::blocked {
namespace {

VectorScales take_scales(const Result& vectors, Scratch& scratch, Dtype dtype, std::int64_t cols) {
  return {vectors, scratch.take(dtype, cols), scratch.take(Dtype::int32, cols)};
}

}  // namespace

void finish_values(const Schedule& schedule, const Record& record, const Result& values,
                   std::int32_t* info, const Matrices& order) {
  schedule.launch(StoreValues{record, values, order, info}, values.to.dtype, {1, 512});
}

std::size_t finish_scratch(Dtype dtype, std::int64_t cols) {
  Scratch scratch;
  take_scales({}, scratch, dtype, cols);
  return 2 * scratch.bytes();
}

void finish_vectors(const Schedule& schedule, const Record& record, const Result& vectors,
                    Scratch scratch, const Result& partners, const Matrices& order) {
  const Dtype dtype = vectors.to.dtype;
  const FindVectorScales job{take_scales(vectors, scratch, dtype, vectors.to.cols),
                             take_scales(partners, scratch, dtype, partners.to.cols)};
  const int cols = std::max(vectors.to.cols, partners.to.cols);
  schedule.launch(job, dtype, {divide_up(cols, FindVectorScales::cols), 256});
  for (const VectorScales& side : {job.leading, job.partners}) {
    schedule.launch(StoreVectors{record, side, order}, dtype, squares_of(side.to));
  }
}

}  // namespace shoal::blocked
