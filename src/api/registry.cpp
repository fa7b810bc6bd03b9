#include "api/registry.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include "linalg/cholesky/operations.hpp"
#include "linalg/cholesky_update/operations.hpp"
#include "linalg/dense_matmul/operations.hpp"
#include "linalg/eig/operations.hpp"
#include "linalg/eigh/operations.hpp"
#include "linalg/eigh_cotangent/operations.hpp"
#include "linalg/functions/operations.hpp"
#include "linalg/generalized/operations.hpp"
#include "linalg/ldl/operations.hpp"
#include "linalg/least_squares/operations.hpp"
#include "linalg/lu/operations.hpp"
#include "linalg/permutation/operations.hpp"
#include "linalg/qr/operations.hpp"
#include "linalg/svd/operations.hpp"
#include "linalg/tridiagonal_form/operations.hpp"
#include "linalg/tridiagonal_solve/operations.hpp"
#include "random/operations.hpp"
#include "shoal/error.hpp"
#include "sparse/operations.hpp"

namespace shoal {
namespace {

// An operation that has no line here does not compile.
#pragma GCC diagnostic error "-Wswitch"

const OperationSpec* find(Operation operation) {
  // clang-format off
  switch (operation) {
    case Operation::eig: return &eig::eig_spec;
    case Operation::schur: return &eig::schur_spec;
    case Operation::hessenberg: return &eig::hessenberg_spec;
    case Operation::eigh: return &eigh::eigh_spec;
    case Operation::svd: return &svd::svd_spec;
    case Operation::qr: return &qr::qr_spec;
    case Operation::householder_product: return &qr::householder_product_spec;
    case Operation::apply_q: return &qr::apply_q_spec;
    case Operation::cholesky: return &cholesky::cholesky_spec;
    case Operation::cho_solve: return &cholesky::cho_solve_spec;
    case Operation::lu_factor: return &lu::lu_factor_spec;
    case Operation::lu_solve: return &lu::lu_solve_spec;
    case Operation::solve_triangular: return &lu::solve_triangular_spec;
    case Operation::solve: return &lu::solve_spec;
    case Operation::inv: return &lu::inv_spec;
    case Operation::det: return &lu::det_spec;
    case Operation::slogdet: return &lu::slogdet_spec;
    case Operation::lstsq: return &least_squares::lstsq_spec;
    case Operation::qr_lstsq: return &least_squares::qr_lstsq_spec;
    case Operation::pinv: return &least_squares::pinv_spec;
    case Operation::generalized_eigh: return &generalized::generalized_eigh_spec;
    case Operation::tridiagonal: return &tridiagonal_form::tridiagonal_spec;
    case Operation::cholesky_update: return &cholesky_update::cholesky_update_spec;
    case Operation::pivots_to_permutation: return &permutation::pivots_to_permutation_spec;
    case Operation::tridiagonal_solve: return &tridiagonal_solve::tridiagonal_solve_spec;
    case Operation::eigh_cotangent: return &eigh_cotangent::eigh_cotangent_spec;
    case Operation::dense_matmul: return &dense_matmul::dense_matmul_spec;
    case Operation::ldl_factor: return &ldl::ldl_factor_spec;
    case Operation::ldl_solve: return &ldl::ldl_solve_spec;
    case Operation::expm: return &functions::expm_spec;
    case Operation::sqrtm: return &functions::sqrtm_spec;
    case Operation::logm: return &functions::logm_spec;
    case Operation::powmh: return &functions::powmh_spec;
    case Operation::from_eigh: return &functions::from_eigh_spec;
    case Operation::polar: return &functions::polar_spec;
    case Operation::solve_sylvester: return &functions::solve_sylvester_spec;
    case Operation::solve_continuous_lyapunov: return &functions::solve_continuous_lyapunov_spec;
    case Operation::solve_discrete_lyapunov: return &functions::solve_discrete_lyapunov_spec;
    case Operation::sorted_schur: return &functions::sorted_schur_spec;
    case Operation::expm_frechet: return &functions::expm_frechet_spec;
    case Operation::expmh_frechet: return &functions::expmh_frechet_spec;
    case Operation::logmh_frechet: return &functions::logmh_frechet_spec;
    case Operation::powmh_frechet: return &functions::powmh_frechet_spec;
    case Operation::funmh_frechet: return &functions::funmh_frechet_spec;
    case Operation::polar_frechet: return &functions::polar_frechet_spec;
    case Operation::solve_commutator: return &functions::solve_commutator_spec;
    case Operation::csr_matmul: return &sparse::csr_matmul_spec;
    case Operation::coo_matmul: return &sparse::coo_matmul_spec;
    case Operation::csr_todense: return &sparse::csr_todense_spec;
    case Operation::coo_todense: return &sparse::coo_todense_spec;
    case Operation::csr_fromdense: return &sparse::csr_fromdense_spec;
    case Operation::coo_fromdense: return &sparse::coo_fromdense_spec;
    case Operation::csr_tocoo: return &sparse::csr_tocoo_spec;
    case Operation::coo_tocsr: return &sparse::coo_tocsr_spec;
    case Operation::threefry2x32: return &random::threefry2x32_spec;
    case Operation::random_key: return &random::random_key_spec;
    case Operation::random_split: return &random::random_split_spec;
    case Operation::random_bits: return &random::random_bits_spec;
    case Operation::random_uniform: return &random::random_uniform_spec;
    case Operation::random_normal: return &random::random_normal_spec;
  }
  // clang-format on
  return nullptr;
}

}  // namespace

const OperationSpec& spec_of(Operation operation) {
  if (const OperationSpec* spec = find(operation)) return *spec;
  throw Error(Status::invalid_argument,
              "there is no operation " + std::to_string(static_cast<int>(operation)));
}

std::span<const Operation> all_operations() {
  // Never freed: other threads may outlive static destructors.
  static const auto* const all = [] {
    auto* found = new std::vector<Operation>;
    for (int value = 0; value <= UINT8_MAX; ++value) {
      // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): `find` checks the range
      if (const auto operation = static_cast<Operation>(value); find(operation) != nullptr)
        found->push_back(operation);
    }
    std::ranges::sort(*found, {}, [](Operation operation) { return find(operation)->c_number; });
    return found;
  }();
  return *all;
}

std::string_view name(Operation operation) { return spec_of(operation).name; }

bool has_info(Operation operation) { return spec_of(operation).has_info; }

}  // namespace shoal
