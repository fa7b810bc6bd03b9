#include "linalg/magma/routines.hpp"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "external/magma.hpp"
#include "linalg/magma/pivoted_check.hpp"

namespace shoal::magma {
namespace {

using Int = external::LapackInt;
using external::MagmaVectors;

constexpr Int untrusted = 1;

MagmaVectors vectors(const char* job) {
  return *job == 'V' ? MagmaVectors::all : MagmaVectors::none;
}

/// The arguments are right, so a negative info is a fault such as a lack of memory.
Int checked(Int info, const char* routine) {
  if (info >= 0) return info;
  throw Error(Status::device_failure, "MAGMA's " + std::string(routine) + " returned " +
                                          external::magma().table().describe(info));
}

template <class R>
bool has_repeats(const Complex<R>* values, Int count) {
  std::vector<std::pair<R, R>> sorted(count);
  std::transform(values, values + count, sorted.begin(),
                 [](Complex<R> value) { return std::pair(value.re, value.im); });
  std::ranges::sort(sorted);
  return std::ranges::adjacent_find(sorted) != sorted.end();
}

template <class T>
struct Adapter {
  using R = Real<T>;
  using Length = typename external::LapackRoutines<T>::Length;

  static const external::MagmaRoutines<T>& own() { return external::magma().table().routines<T>(); }

  static void real_eig(const char* left, const char* right, const Int* n, T* a, const Int* lda,
                       R* w_re, R* w_im, T* vl, const Int* ldvl, T* vr, const Int* ldvr, T* work,
                       const Int* work_size, Int* info, Length, Length) {
    *info = checked(own().eig(vectors(left), vectors(right), *n, a, *lda, w_re, w_im, vl, *ldvl, vr,
                              *ldvr, work, *work_size, info),
                    "geev");
  }

  static void complex_eig(const char* left, const char* right, const Int* n, T* a, const Int* lda,
                          T* w, T* vl, const Int* ldvl, T* vr, const Int* ldvr, T* work,
                          const Int* work_size, R* real_work, Int* info, Length, Length) {
    *info = checked(own().eig(vectors(left), vectors(right), *n, a, *lda, w, vl, *ldvl, vr, *ldvr,
                              work, *work_size, real_work, info),
                    "geev");
    // MAGMA does not perturb a zero pivot, and so gives equal eigenvalues the same eigenvector.
    const bool has_vectors = *work_size >= 0 && *info == 0 && (*left == 'V' || *right == 'V');
    if (has_vectors && has_repeats(w, *n)) *info = untrusted;
  }

  template <class... RealWork>
  struct Pivoted {
    /// A panel that ends early, as it does where a column's norm collapses, can leave the host's
    /// and the GPU's copies of the matrix at odds. So the factors are checked.
    static void factor(const Int* m, const Int* n, T* a, const Int* lda, Int* order, T* tau,
                       T* work, const Int* work_size, RealWork... real_work, Int* info) {
      const bool query = *work_size < 0;
      const auto pinned = query ? 0 : *n - std::count(order, order + *n, 0);
      // With a pinned column the real routines call ormqr wrongly, and LAPACK may end the process.
      if (pinned > 0 && !is_complex_v<T>) {
        *info = untrusted;
        return;
      }
      const std::vector<T> given(a, query ? a : a + std::int64_t{*lda} * *n);
      *info = checked(
          own().pivoted_qr(*m, *n, a, *lda, order, tau, work, *work_size, real_work..., info),
          "geqp3");
      if (query) return;
      const PivotedFactors<T> factors{*m, *n, {a, *lda}, tau, order};
      if (!factors.are_ordered_from(static_cast<int>(pinned)) ||
          !factors.reproduce({given.data(), *lda})) {
        *info = untrusted;
      }
    }
  };

  /// MAGMA allocates this routine's workspace itself.
  static void form_q(const Int* m, const Int* n, const Int* reflectors, T* a, const Int* lda,
                     const T* tau, T* /*work*/, const Int* work_size, Int* info) {
    if (*work_size < 0) return;
    *info = checked(own().form_q(*m, *n, *reflectors, a, *lda, tau, info), "orgqr2");
  }

  static external::LapackRoutines<T> table() {
    if constexpr (is_complex_v<T>) {
      return {.eig = complex_eig, .pivoted_qr = Pivoted<R*>::factor, .form_q = form_q};
    } else {
      return {.eig = real_eig, .pivoted_qr = Pivoted<>::factor, .form_q = form_q};
    }
  }
};

}  // namespace

const external::LapackTables& routines() {
  static_cast<void>(external::magma().table());
  static const external::LapackTables tables{Adapter<float>::table(), Adapter<double>::table(),
                                             Adapter<Complex<float>>::table(),
                                             Adapter<Complex<double>>::table()};
  return tables;
}

}  // namespace shoal::magma
