// What the numbers of the C API stand for. They are fixed, whereas the C++ enums may be reordered.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <utility>

#include "shoal/error.hpp"
#include "shoal/problem.hpp"

namespace shoal::c_api {

inline constexpr auto operations = [] {
  using enum Operation;
  return std::array{eig,
                    schur,
                    hessenberg,
                    eigh,
                    svd,
                    qr,
                    householder_product,
                    apply_q,
                    cholesky,
                    cho_solve,
                    lu_factor,
                    lu_solve,
                    solve_triangular,
                    solve,
                    inv,
                    det,
                    slogdet,
                    lstsq,
                    pinv,
                    generalized_eigh,
                    tridiagonal,
                    cholesky_update,
                    pivots_to_permutation,
                    tridiagonal_solve,
                    csr_matmul,
                    coo_matmul,
                    csr_todense,
                    coo_todense,
                    csr_fromdense,
                    coo_fromdense,
                    csr_tocoo,
                    coo_tocsr,
                    threefry2x32,
                    random_key,
                    random_split,
                    random_bits,
                    random_uniform,
                    random_normal,
                    eigh_cotangent};
}();
static_assert(operations.size() == operation_count);

inline constexpr auto dtypes = [] {
  using enum Dtype;
  return std::array{float32, float64, complex64, complex128, int32,    int64,         uint8,
                    uint16,  uint32,  uint64,    float16,    bfloat16, float8_e4m3fn, float8_e5m2};
}();

/// By bit. A bit that is set turns its option from the default.
inline constexpr std::array options{&Options::vectors,       &Options::left,
                                    &Options::packed,        &Options::upper,
                                    &Options::full,          &Options::pivoting,
                                    &Options::pinned,        &Options::right,
                                    &Options::transpose,     &Options::conjugate,
                                    &Options::unit_diagonal, &Options::factors,
                                    &Options::permutation,   &Options::perturb_singular,
                                    &Options::deterministic, &Options::legacy,
                                    &Options::shifted,       &Options::from_one,
                                    &Options::partial};
static_assert(options.size() == sizeof(Options));

inline constexpr std::array backends{Backend::automatic, Backend::native, Backend::vendor,
                                     Backend::magma};
inline constexpr std::array platforms{Platform::cpu, Platform::cuda, Platform::hip};

template <class Table>
auto meaning(const Table& table, std::int32_t number, const char* what) {
  if (number < 0 || std::cmp_greater_equal(number, table.size())) {
    throw Error(Status::invalid_argument, "expected " + std::string(what) + " from 0 to " +
                                              std::to_string(table.size() - 1) + ", got " +
                                              std::to_string(number));
  }
  return table[number];
}

template <class Table>
std::int32_t number_of(const Table& table, typename Table::value_type value) {
  return static_cast<std::int32_t>(std::ranges::find(table, value) - table.begin());
}

}  // namespace shoal::c_api
