// QR and products with Q by strips: see linalg/strips/job.hpp. A step is a block reflector
// I - V T V^H. It has V with its ones and zeros, and T in its head.
#pragma once

#include "linalg/strips/job.hpp"

namespace shoal::householder {

/// Factors `from` into `to` as geqrf does. `scalars` gets tau.
struct FactorJob : strips::Job {};

/// Applies the reflectors that are packed in `packed`, with their tau in `scalars`, to `from`. If
/// that is empty, Q's leading columns are formed.
struct ProductJob : strips::Job {
  blocked::Matrices packed;
  bool adjoint;
};

}  // namespace shoal::householder
