// The blocked reductions of large matrices to tridiagonal, bidiagonal and Hessenberg form
// (Dongarra, Hammarling and Sorensen 1989).
//
// All work in place on an `a` with contiguous columns aligned to 16 bytes, as `Scratch::take`
// gives. It is finite, and scaled so that a sum of the squares of its entries is in range. The
// vectors may have any layout. Each `*_scratch` gives its function's scratch bytes per matrix.
#pragma once

#include "linalg/householder/block_reflectors.hpp"

namespace shoal::reduction {

/// a = Q T Q^H for a Hermitian `a`, of which both triangles are given. It is packed as by hetrd
/// with the lower triangle, and what is above its diagonal is lost. The real `d` gets n entries;
/// the real `e` and `tau` get n - 1. Q is diag(1, the product of `lower_reflectors(a, tau)`).
void tridiagonalize(const blocked::Schedule& schedule, const blocked::Matrices& a,
                    const blocked::Matrices& d, const blocked::Matrices& e,
                    const blocked::Matrices& tau, blocked::Scratch scratch);
std::size_t tridiagonalize_scratch(const blocked::Tuning& tuning, Dtype dtype, std::int64_t n);

/// a = Q H Q^H, packed as by gehrd. `tau` gets n - 1 entries. Q is as above.
void to_hessenberg(const blocked::Schedule& schedule, const blocked::Matrices& a,
                   const blocked::Matrices& tau, blocked::Scratch scratch);
std::size_t to_hessenberg_scratch(const blocked::Tuning& tuning, Dtype dtype, std::int64_t n);

/// a = Q B P^H for n columns and no fewer rows, with a real upper bidiagonal B, packed as by gebrd.
/// The real `d` and `tau_left` get n entries; the real `e` and `tau_right` get n - 1.
/// Q is the product of `Reflectors{a, tau_left}`, and P is diag(1, the product of
/// `right_reflectors(a, tau_right)`).
void bidiagonalize(const blocked::Schedule& schedule, const blocked::Matrices& a,
                   const blocked::Matrices& d, const blocked::Matrices& e,
                   const blocked::Matrices& tau_left, const blocked::Matrices& tau_right,
                   blocked::Scratch scratch);
std::size_t bidiagonalize_scratch(const blocked::Tuning& tuning, Dtype dtype, std::int64_t rows,
                                  std::int64_t cols);

/// The reflectors stored below the subdiagonal, and those right of the superdiagonal. Both products
/// are of order n - 1.
inline householder::Reflectors lower_reflectors(const blocked::Matrices& a,
                                                const blocked::Matrices& tau) {
  return {a.block(1, 0, a.cols - 1, a.cols - 1), tau.row_range(0, a.cols - 1)};
}
inline householder::Reflectors right_reflectors(const blocked::Matrices& a,
                                                const blocked::Matrices& tau) {
  return lower_reflectors(a.row_range(0, a.cols).adjoint(), tau);
}

}  // namespace shoal::reduction
