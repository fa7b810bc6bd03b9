#include "linalg/lapack/reflectors.hpp"

#include <algorithm>

#include "core/arena.hpp"
#include "linalg/lapack/passes.hpp"
#include "linalg/lapack/plan.hpp"
#include "linalg/lapack/reflectors_job.hpp"
#include "platform/simd/dispatch.hpp"

namespace shoal::lapack {
namespace {

template <class T>
Int strip_width() {
  return simd::vectors_in_strip * simd::vector_bytes(simd::instruction_set()) / Int{sizeof(T)};
}

/// The first `cols` columns of the strip, which holds only zeros if it is `cleared`.
template <class T>
Matrix<T> strip_of(const Reflectors<T>& q, Int cols, bool cleared) {
  const Int rows = q.packed.rows;
  if (cleared) std::fill_n(q.work, rows * strip_width<T>(), T{0});
  return columns(q.work, strip_width<T>(), rows).transposed().block(0, 0, rows, cols);
}

/// By the first `count` reflectors, or all if there are fewer.
template <class T>
void reflect_strip(const Reflectors<T>& q, Int count, bool adjoint) {
  count = std::min({count, q.packed.rows, q.packed.cols});
  if (count == 0) return;
  const simd::ReflectorsJob job{
      q.packed.parts, q.packed.col_stride, q.tau, q.packed.rows, count, adjoint, q.work};
  simd::launch<T>(simd::instruction_set(), job, {0, 1});
}

constexpr Int panel_width = 16;

}  // namespace

template <class T>
Int Reflectors<T>::work_size(Int rows) {
  return rows * strip_width<T>();
}

template <class T>
void Reflectors<T>::factor(const external::LapackRoutines<T>& routines) const {
  const Int rows = packed.rows;
  const auto leading = static_cast<Int>(packed.col_stride);
  const Int size = work_size(rows);
  for (Int j = 0; j < packed.cols; j += strip_width<T>()) {
    const Int width = std::min(strip_width<T>(), packed.cols - j);
    if (j > 0) {
      const Reflectors earlier{packed.block(0, 0, rows, j), tau, work};
      earlier.apply(packed.block(0, j, rows, width), true);
    }
    const Int height = rows - j;
    Int ignored = 0;
    if (height > 0)
      routines.qr(&height, &width, &packed(j, j), &leading, tau + j, work, &size, &ignored);
  }
}

template <class T>
void Reflectors<T>::apply(const Matrix<T>& c, bool adjoint) const {
  for (Int j = 0; j < c.cols; j += strip_width<T>()) {
    const Matrix<T> part = c.block(0, j, c.rows, std::min(strip_width<T>(), c.cols - j));
    const Matrix<T> strip = strip_of(*this, part.cols, part.cols < strip_width<T>());
    copy(part, strip);
    reflect_strip(*this, packed.cols, adjoint);
    copy(strip, part);
  }
}

template <class T>
void Reflectors<T>::form_q(Int cols) const {
  // A column of Q needs no reflector after its own, so the last columns come first.
  for (Int end = cols; end > 0; end -= strip_width<T>()) {
    const Int first = std::max(end - strip_width<T>(), 0);
    const Matrix<T> strip = strip_of(*this, end - first, true);
    for (Int j = first; j < end; ++j) strip(j, j - first) = T{1};
    reflect_strip(*this, end, false);
    copy(strip, packed.block(0, first, packed.rows, end - first));
  }
}

template <class T>
std::int64_t FewColumns<T>::work_size(Int rows, Int reflectors, Int cols) {
  return std::int64_t{Scratch::padded<T>(rows)} * (std::min(reflectors, panel_width) + cols);
}

template <class T>
void FewColumns<T>::apply(const Matrix<T>& c, bool adjoint) const {
  const simd::InstructionSet set = simd::instruction_set();
  const Int rows = c.rows;
  const Int stride = Scratch::padded<T>(rows);
  const Int lanes = simd::vector_bytes(set) / Int{sizeof(T)};
  const auto end = static_cast<Int>(round_up(rows, lanes));
  const Matrix<T> all = columns(work, stride, c.cols + std::min(packed.cols, panel_width));
  for (Int j = 0; j < all.cols; ++j) std::fill(&all(0, j) + rows, &all(0, j) + end, T{0});
  copy(c, all.block(0, 0, rows, c.cols));
  const Int panels = divide_up(packed.cols, panel_width);
  for (Int done = 0; done < panels; ++done) {
    const Int k = (adjoint ? done : panels - 1 - done) * panel_width;
    const Matrix<T> panel = all.block(k, c.cols, rows - k, std::min(panel_width, packed.cols - k));
    copy(packed.block(k, k, panel.rows, panel.cols), panel);
    clear_below(panel.transposed());
    for (Int j = 0; j < panel.cols; ++j) panel(j, j) = T{1};
    const simd::ColumnsJob job{panel.data(), work + k,   stride, end - k,
                               tau + k,      panel.cols, c.cols, adjoint};
    simd::launch<T>(set, job, {0, 1});
  }
  copy(all.block(0, 0, rows, c.cols), c);
}

template struct FewColumns<float>;
template struct FewColumns<double>;
template struct FewColumns<Complex<float>>;
template struct FewColumns<Complex<double>>;

template struct Reflectors<float>;
template struct Reflectors<double>;
template struct Reflectors<Complex<float>>;
template struct Reflectors<Complex<double>>;

}  // namespace shoal::lapack
