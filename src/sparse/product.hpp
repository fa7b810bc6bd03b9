// The choice among the kernels for a sparse product.
#pragma once

#include <optional>
#include <string>

#include "sparse/sorter.hpp"

namespace shoal::sparse {

class Product {
 public:
  Product(Arena& arena, const Matrices& a, int sides, bool deterministic, const Tuning& tuning);

  [[nodiscard]] std::string describe(Platform platform) const;

  void multiply(const Context& context, const Matrices& a, const Operands& dense) const;

 private:
  enum class Method : std::uint8_t { by_rows, on_chip, sort, scatter, survey };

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
  std::optional<Surveyor> surveyor_;
  std::optional<Sorter> sorter_;
};

}  // namespace shoal::sparse
