// The choice of a team for the tridiagonal form.
#pragma once

namespace shoal::tridiagonal_form {

/// Up to this order a part of a warp has a lane for every two columns. Above, a block has several
/// lanes for each.
inline constexpr int max_group_order = 32;

}  // namespace shoal::tridiagonal_form
