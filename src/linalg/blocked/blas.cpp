#include "linalg/blocked/blas.hpp"

#include <algorithm>
#include <climits>
#include <cstring>

#include "external/gpu_blas.hpp"
#include "external/pool.hpp"
#include "platform/streams.hpp"

namespace shoal::blocked {
namespace {

/// Without a workspace, a handle keeps nothing on the device. So any stream can use it next, and
/// a graph does not depend on it.
struct BareHandle {
  int ordinal;
  external::Handle handle = nullptr;
};
using Handles = external::Pool<BareHandle>;

/// Empty if no handle is idle and none can be created. Creating one does not break a graph capture.
Handles::Lease take_handle(const external::GpuBlas& blas, int ordinal) {
  static auto* const handles = new Handles;
  auto lease = handles->take([&](const BareHandle& idle) { return idle.ordinal == ordinal; });
  if (lease) return lease;
  gpu::beside_captures([&] {
    if (BareHandle made{ordinal}; blas.create(&made.handle) == 0) lease.adopt(made);
  });
  return lease;
}

std::optional<int> leading_of(const Matrices& a) {
  const std::int64_t leading = a.cols == 1 ? a.rows : a.at.col_stride;
  if ((a.rows > 1 && a.at.row_stride != 1) || leading < a.rows || leading > INT_MAX) return {};
  return static_cast<int>(leading);
}

}  // namespace

std::optional<BlasLayout> blas_layout(const Matrices& a) {
  const external::Dialect& dialect = external::dialect();
  if (reinterpret_cast<std::uintptr_t>(a.at.data) % size_of(a.dtype) != 0) return {};
  if (a.at.batch_stride < 0) return {};
  if (const auto leading = leading_of(a); leading && !a.conjugated) {
    return {{dialect.plain, *leading}};
  }
  if (const auto leading = leading_of(a.transpose())) {
    return {{a.conjugated ? dialect.adjoint : dialect.transposed, *leading}};
  }
  return {};
}

BlasScalar::BlasScalar(Dtype dtype, double value) {
  const auto keep = [&](auto part) { std::memcpy(bytes_.data(), &part, sizeof(part)); };
  is_single_precision(dtype) ? keep(static_cast<float>(value)) : keep(value);
}

bool multiply_by_blas(const Schedule& schedule, const Gemm& product) {
  const bool flips = !leading_of(product.c);
  const Matrices a = flips ? product.b.transpose() : product.a;
  const Matrices b = flips ? product.a.transpose() : product.b;
  const Matrices c = flips ? product.c.transpose() : product.c;
  const auto a_layout = blas_layout(a);
  const auto b_layout = blas_layout(b);
  const auto c_leading = leading_of(c);
  if (!a_layout || !b_layout || !c_leading || schedule.batch > INT_MAX) return false;
  if (!external::gpu_blas().status().found) return false;

  const external::GpuBlas& blas = external::gpu_blas().table();
  const BlasScalar alpha(c.dtype, product.alpha);
  const BlasScalar beta(c.dtype, product.beta);
  bool done = false;
  gpu::with_device(schedule.device.ordinal, [&] {
    auto lease = take_handle(blas, schedule.device.ordinal);
    // Setting the stream restores the handle's default workspace, so that is removed after it.
    done = lease && blas.set_stream(lease->handle, schedule.stream) == 0 &&
           blas.set_workspace(lease->handle, nullptr, 0) == 0 &&
           blas.keep_precision(lease->handle, c.dtype) == 0 &&
           blas.routines(c.dtype).multiply(
               lease->handle, a_layout->operation, b_layout->operation, c.rows, c.cols, a.cols,
               &alpha, a.at.data, a_layout->leading, a.at.batch_stride, b.at.data,
               b_layout->leading, b.at.batch_stride, &beta, c.at.data, *c_leading,
               c.at.batch_stride, static_cast<int>(schedule.batch)) == 0;
  });
  return done;
}

}  // namespace shoal::blocked
