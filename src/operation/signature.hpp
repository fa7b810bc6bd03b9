// The operands of an operation, and the checks that many operations share.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "shoal/problem.hpp"

namespace shoal {

/// What an operand is to a front end, which has only arrays and must find the problem from them.
enum class Role : std::uint8_t {
  dependent,          ///< its sizes follow from the problem's
  matrix,             ///< an input that gives `rows` and `cols`; a vector gives its length to both
  right_hand_sides,   ///< an input whose columns, or rows under `right`, are `right_hand_sides`
  second_matrix,      ///< a square input whose order is `right_hand_sides`
  reflector_scalars,  ///< an input whose length is `reflectors`
  stored_entries,     ///< an input whose length is `entries`
  intermediate,       ///< one of the last outputs: the work needs it, and the user does not
};

struct Operand : OperandShape {
  Role role = Role::dependent;
  bool wanted = true;

  [[nodiscard]] Operand as(Role other) const { return {*this, other, wanted}; }
  [[nodiscard]] Operand when(bool condition) const { return {*this, role, condition}; }
  [[nodiscard]] Operand of(Dtype other) const {
    return {{name, other, rank, rows, cols}, role, wanted};
  }
};

/// The inputs and outputs that the options ask for, in the order in which `run` takes them.
struct Signature {
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;

  /// Leaves out those that are not `wanted`.
  Signature(std::initializer_list<Operand> all_inputs, std::initializer_list<Operand> all_outputs);
};

/// Makes the operands of a problem whose matrix is m x n. They have its dtype, unless `of` names
/// another.
struct OperandMaker {
  explicit OperandMaker(const Problem& problem);

  Dtype dtype;
  Dtype real;
  Dtype complex;
  Options options;
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;      ///< the shorter side
  std::int64_t below;  ///< the length of the subdiagonal
  std::int64_t sides;  ///< the number of right-hand sides

  [[nodiscard]] Operand matrix(std::string_view name, std::int64_t rows, std::int64_t cols) const {
    return {{name, dtype, 2, rows, cols}};
  }
  [[nodiscard]] Operand vector(std::string_view name, std::int64_t length) const {
    return {{name, dtype, 1, length, 1}};
  }
  [[nodiscard]] Operand scalar(std::string_view name) const { return {{name, dtype, 0, 1, 1}}; }
  [[nodiscard]] Operand indices(std::string_view name, std::int64_t length) const {
    return vector(name, length).of(Dtype::int32);
  }

  [[nodiscard]] Operand like_a(std::string_view name) const { return matrix(name, m, n); }
  [[nodiscard]] Operand like_b(std::string_view name) const {
    return options.right ? matrix(name, sides, m) : matrix(name, m, sides);
  }

  /// The input matrix, and its right-hand sides.
  [[nodiscard]] Operand a(std::string_view name = "a") const {
    return like_a(name).as(Role::matrix);
  }
  [[nodiscard]] Operand b(std::string_view name = "b") const {
    return like_b(name).as(Role::right_hand_sides);
  }
};

// Each of these throws Error (invalid_argument) if the problem is not as it expects.

/// One of the four scalar types.
void expect_scalar_dtype(const Problem& problem);

/// That, and a shorter side of at most `max_short_side`.
void expect_dense(const Problem& problem);

/// That, and a square matrix.
void expect_square(const Problem& problem);

/// `dtype`, which is that of `what`, is one of those allowed.
void expect_dtype(const Problem& problem, std::string_view what, Dtype dtype,
                  std::initializer_list<Dtype> allowed);

}  // namespace shoal
