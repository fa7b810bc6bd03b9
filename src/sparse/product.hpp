// The choice among the kernels for a sparse product.
#pragma once

#include <optional>
#include <string>

#include "sparse/sorter.hpp"

namespace shoal::sparse {

class Product {
 public:
  /// Chooses the method from the form and sizes of `a`, and reserves its workspace in `arena`.
  Product(Arena& arena, const Matrices& a, int sides, bool deterministic, const Tuning& tuning);

  [[nodiscard]] std::string describe(Platform platform) const;

  /// Enqueues y = A x, for matrices of the constructor's form and sizes. It overwrites y.
  void multiply(const Context& context, const Matrices& a, const Operands& dense) const;

 private:
  enum class Method : std::uint8_t { by_rows, on_chip, sort, scatter, check_order };

  [[nodiscard]] Method method_on(Platform platform) const;
  void multiply_by_rows(const Context& context, const Matrices& a, const Operands& dense,
                        const Condition& when = {}) const;
  void scatter(const Context& context, const Matrices& a, const Operands& dense,
               const Condition& when = {}) const;

  Tuning tuning_;
  Method method_ = Method::by_rows;  ///< on a GPU
  bool narrow_;
  bool is_double_;
  Region first_rows_;
  Region partial_;
  Region sums_;
  std::optional<OrderChecker> order_checker_;
  std::optional<Sorter> sorter_;
};

}  // namespace shoal::sparse
