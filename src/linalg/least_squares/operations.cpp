#include "linalg/least_squares/operations.hpp"

#include <cmath>
#include <string>

#include "core/failure.hpp"
#include "linalg/eigh_svd/tuning.hpp"
#include "linalg/least_squares/by_qr/lapack_route.hpp"
#include "linalg/least_squares/by_qr/plan.hpp"
#include "linalg/least_squares/by_qr/svd_route.hpp"
#include "linalg/least_squares/plan.hpp"

namespace shoal::least_squares {
namespace {

void check(const Problem& problem) {
  if (problem.rtol && (*problem.rtol < 0 || std::isnan(*problem.rtol))) {
    reject(problem, "an rtol that is not negative", std::to_string(*problem.rtol));
  }
  expect_dense(problem);
}

/// The thin SVD of a, as intermediate outputs.
struct ThinSvd {
  Operand u;
  Operand s;
  Operand vh;

  explicit ThinSvd(const OperandMaker& make)
      : u(make.matrix("u", make.m, make.k).as(Role::intermediate)),
        s(make.vector("s", make.k).of(make.real).as(Role::intermediate)),
        vh(make.matrix("vh", make.k, make.n).as(Role::intermediate)) {}
};

Signature lstsq_operands(const Problem& problem) {
  const OperandMaker make(problem);
  const auto [u, s, vh] = ThinSvd(make);
  return {{make.a(), make.b()},
          {make.matrix("x", make.n, make.sides), make.scalar("rank").of(Dtype::int32), u, s, vh}};
}

Signature qr_lstsq_operands(const Problem& problem) {
  const OperandMaker make(problem);
  return {{make.a(), make.b()},
          {make.matrix("x", make.n, make.sides), make.scalar("rank").of(Dtype::int32)}};
}

Plan plan_vendor(const Problem& problem, Device device) {
  return plan_svd_route(problem, device, problem.backend);
}

Signature pinv_operands(const Problem& problem) {
  const OperandMaker make(problem);
  const auto [u, s, vh] = ThinSvd(make);
  return {{make.a()}, {make.matrix("x", make.n, make.m), u, s, vh}};
}

}  // namespace

constexpr OperationSpec lstsq_spec{
    .name = "lstsq",
    .c_number = SHOAL_LSTSQ,
    .domain = Domain::dense,
    .has_info = true,
    .options = {"rtol", "right_hand_sides"},
    .check = check,
    .signature = lstsq_operands,
    .workspace = workspace_per_matrix,
    .routing = Routing::by_stages,
    .native = plan,
    .lapack = {.is_faster = eigh_svd::lapack_is_faster},
    .vendor = {.is_faster = eigh_svd::vendor_svd_is_faster},
    .magma = {},
};

constexpr OperationSpec qr_lstsq_spec{
    .name = "qr_lstsq",
    .c_number = SHOAL_QR_LSTSQ,
    .domain = Domain::dense,
    .has_info = true,
    .options = {"rtol", "right_hand_sides"},
    .check = check,
    .signature = qr_lstsq_operands,
    .workspace = qr_workspace_per_matrix,
    .routing = Routing::whole,
    .native = plan_qr_lstsq,
    .lapack = {plan_lapack, lapack_is_faster},
    .vendor = {plan_vendor, vendor_is_faster},
    .magma = {},
};

constexpr OperationSpec pinv_spec{
    .name = "pinv",
    .c_number = SHOAL_PINV,
    .domain = Domain::dense,
    .has_info = true,
    .options = {"rtol"},
    .check = check,
    .signature = pinv_operands,
    .workspace = workspace_per_matrix,
    .routing = Routing::by_stages,
    .native = plan,
    .lapack = {.is_faster = eigh_svd::lapack_is_faster},
    .vendor = {.is_faster = eigh_svd::vendor_svd_is_faster},
    .magma = {},
};

}  // namespace shoal::least_squares
