// What the compiler cannot check of each operation's description.
#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "api/from_arrays.hpp"

namespace shoal::test {
namespace {

bool has_role(const std::vector<Operand>& operands, Role role) {
  return std::ranges::count(operands, role, &Operand::role) > 0;
}

TEST(Registry, NamesAreDistinctAndOptionsExist) {
  std::set<std::string_view> options(std::begin(other_parameters), std::end(other_parameters));
  for (const Flag& flag : flags) options.insert(flag.name);
  for (const RealParameter& real : real_parameters) options.insert(real.name);
  for (const SizeParameter& size : size_parameters) options.insert(size.name);
  std::set<std::string_view> unused = options;
  for (const Operation operation : all_operations()) {
    EXPECT_EQ(operation_named(name(operation)), operation);
    for (const std::string_view option : spec_of(operation).options) {
      EXPECT_TRUE(option.empty() || options.contains(option)) << name(operation) << ": " << option;
      unused.erase(option);
    }
  }
  EXPECT_EQ(unused, std::set<std::string_view>{});
}

TEST(Registry, EveryDtypeBackendAndPlatformHasItsNumber) {
  const auto expect_complete = []<class Enum, std::size_t Count>(const Numbered<Enum>(&)[Count]) {
    EXPECT_THROW(name(static_cast<Enum>(Count)), Error);
  };
  expect_complete(dtypes);
  expect_complete(backends);
  expect_complete(platforms);
}

// So a front end that has only the arrays, and the sizes that the spec lists, finds the same
// operands.
TEST(Registry, TheRolesOfTheInputsTellEverySize) {
  for (const Operation operation : all_operations()) {
    SCOPED_TRACE(name(operation));
    const OperationSpec& spec = spec_of(operation);
    Problem given{.operation = operation, .rows = 5, .cols = 5, .entries = 7};
    if (spec.takes("right_hand_sides")) given.right_hand_sides = 3;
    if (spec.takes("reflectors")) given.reflectors = 2;
    const Signature expected = spec.signature(given);
    EXPECT_EQ(has_role(expected.inputs, Role::right_hand_sides) ||
                  has_role(expected.inputs, Role::second_matrix),
              spec.takes("right_hand_sides"));
    EXPECT_EQ(has_role(expected.inputs, Role::reflector_scalars), spec.takes("reflectors"));

    std::vector<Dimensions> shares(expected.inputs.size());
    std::ranges::transform(expected.inputs, shares.begin(), dimensions_of);
    Problem found{.operation = operation};
    read_roles(found, shares);
    for (const SizeParameter& size : size_parameters) {
      if (spec.takes(size.name)) found.*size.member = given.*size.member;
    }
    const Signature read = spec.signature(found);
    EXPECT_TRUE(std::ranges::equal(read.inputs, expected.inputs, {}, dimensions_of, dimensions_of));
    EXPECT_TRUE(
        std::ranges::equal(read.outputs, expected.outputs, {}, dimensions_of, dimensions_of));
    EXPECT_TRUE(std::ranges::is_partitioned(
        read.outputs, [](const Operand& output) { return output.role != Role::intermediate; }));
  }
}

TEST(Registry, ARouteIsPreferredOnlyWhereItCanBePlanned) {
  for (const Operation operation : all_operations()) {
    SCOPED_TRACE(name(operation));
    const OperationSpec& spec = spec_of(operation);
    const auto expect_consistent = [&](bool has_planner, bool has_test) {
      EXPECT_EQ(has_planner, has_test && spec.routing == Routing::whole);
      EXPECT_FALSE(has_test && spec.routing == Routing::native_only);
    };
    expect_consistent(spec.lapack.plan != nullptr, spec.lapack.is_faster != nullptr);
    expect_consistent(spec.vendor.plan != nullptr, spec.vendor.is_faster != nullptr);
    expect_consistent(spec.magma.plan != nullptr, spec.magma.serves != nullptr);
  }
}

}  // namespace
}  // namespace shoal::test
