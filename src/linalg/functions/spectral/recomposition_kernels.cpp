// The last launch of a Hermitian function or of polar, where eigh or svd is a stage of its own.
#include "linalg/eigh_svd/recomposition.hpp"
#include "linalg/functions/programs/kernel.hpp"

namespace shoal::functions {

template <class T, class Workers, class Context>
SHOAL_DEVICE std::int32_t run_program(Recomposition /*program*/, Workers& workers,
                                      const Context& context) {
  const int n = context.rows;
  const eigh_svd::SpectralFunction& function = context.job.function;
  const bool is_given = function.kind == eigh_svd::SpectralFunction::Kind::none;
  const InputView<T> given(context.job.inputs[1], context.item);
  const InputView<Real<T>> w(context.job.inputs[1], context.item);
  const auto weight = [&](int k) {
    return is_given ? given(k, 0)
                    : eigh_svd::ScalarFunction<T>(function, n, w(0, 0), w(n - 1, 0))(w(k, 0));
  };
  if (eigh_svd::store_weighted(workers, n, context.input(0), weight, context.slot(0).data,
                               context.output())) {
    return info_ok;
  }
  // An eigh that failed has said why.
  return !is_given && std::isnan(w(0, 0)) ? info_ok : info_outside_domain;
}

template <class T, class Workers, class Context>
SHOAL_DEVICE std::int32_t run_program(PolarFromSvd /*program*/, Workers& workers,
                                      const Context& context) {
  const auto& at = context.job.outputs;
  return eigh_svd::store_polar_of_outputs<T>(workers, context.job.function, context.job.inputs[0],
                                             context.rows, context.cols,
                                             {at[0], at[1], at[2], at[3], at[4]}, context.item);
}

}  // namespace shoal::functions

SHOAL_LAUNCH_BY_DTYPE(functions::ProgramJob<functions::Recomposition>);
SHOAL_LAUNCH_BY_DTYPE(functions::ProgramJob<functions::PolarFromSvd>);
