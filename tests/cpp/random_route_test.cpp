// The header's generator against published answers, and the kernels against the header's.
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "derived.hpp"
#include "random/layouts.hpp"

namespace shoal::test {
namespace {

using enum Operation;
using random::Words;

constexpr Words forty_two = random::key(42);
static_assert(random::threefry2x32({0, 0}, {0, 0}).first == 0x6b200159);

Matrix column_of(Words key) { return {{Number(key.first)}, {Number(key.second)}}; }

TEST(Threefry, GivesTheKnownAnswersOfRandom123) {
  const char* data = std::getenv("SHOAL_TEST_DATA");
  const auto folder =
      std::filesystem::path(data == nullptr ? "../shared/data" : data) / "random123";
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << "no " << folder << "; set SHOAL_TEST_DATA";
  int checked = 0;
  for (const char* file : {"threefry2x32_kat_vectors.txt", "threefry2x32_old_kat_vectors.txt"}) {
    std::ifstream lines(folder / file);
    for (std::string line; std::getline(lines, line);) {
      std::string generator;
      int rounds = 0;
      Words counter{};
      Words key{};
      Words expected{};
      std::istringstream fields(line);
      fields >> generator >> rounds >> std::hex >> counter.first >> counter.second >> key.first >>
          key.second >> expected.first >> expected.second;
      if (!fields) continue;
      Words hash = random::threefry2x32(key, counter);
      if (rounds == 13) hash = random::threefry2x32<13>(key, counter);
      if (rounds == 32) hash = random::threefry2x32<32>(key, counter);
      EXPECT_TRUE(hash.first == expected.first && hash.second == expected.second) << line;
      ++checked;
    }
  }
  EXPECT_EQ(checked, 65);
}

TEST(Threefry, GivesJaxsNumbersForTheSeed42) {
  EXPECT_EQ(random::bits(forty_two, 1), 2919706841U);
  EXPECT_EQ(random::uniform(forty_two, 0), 0.48870957F);
  EXPECT_FLOAT_EQ(random::normal(forty_two, 1), 0.46713185F);
  EXPECT_EQ(random::fold_in(forty_two, 1).second, 2916123636U);
}

class RandomRoute : public Derived {
 protected:
  /// Two keys, in both an aligned output and one that is not.
  template <class Expected>
  static void check(Problem problem, int count, const Expected& expected, double roundings = 0) {
    problem.entries = count;
    const Words keys[] = {forty_two, {0xdeadbeef, 7}};
    std::vector<Case> cases;
    for (const Words key : keys) {
      cases.push_back({"", {column_of(key)}});
      if (problem.options.shifted) cases.back().inputs.push_back(Matrix{{5}});
    }
    const std::uint64_t first = problem.offset + (problem.options.shifted ? 5 : 0);
    for (const Placement& placement : {Placement{}, {.padding = 1, .barely_aligned = true}}) {
      const std::vector<Result> results = run_cases(plan_for(problem, 2), cases, placement);
      for (int k = 0; k < 2; ++k) {
        const std::vector<Number>& values = results[k].outputs[0].entries;
        const std::size_t each = values.size() / count;
        for (std::size_t i = 0; i < values.size(); ++i) {
          const Number want = expected(keys[k], first + i / each, i % each);
          ASSERT_LE(std::abs(values[i] - want), roundings * epsilon(problem.dtype) * std::abs(want))
              << describe(problem) << " at " << i;
        }
      }
    }
  }

  template <class Unsigned>
  static void check_bits(Dtype dtype, int count) {
    const auto partitionable = [](Words key, std::uint64_t i, auto) {
      return from_bits(random::bits<Unsigned>(key, i));
    };
    check({random_bits, dtype}, count, partitionable);
    // The counter's low word overflows on the way.
    check({.operation = random_bits,
           .dtype = dtype,
           .options = {.shifted = true},
           .offset = (std::uint64_t{3} << 32U) - 11},
          count, partitionable);
    check({.operation = random_bits, .dtype = dtype, .options = {.legacy = true}}, count,
          [&](Words key, std::uint64_t i, auto) {
            return from_bits(random::Legacy::of(key, count).draw<Unsigned>(i));
          });
  }

  template <class R>
  static void check_reals(Dtype dtype, int count) {
    check({random_uniform, dtype}, count,
          [](Words key, std::uint64_t i, auto) { return random::uniform<R>(key, i); });
    check({.operation = random_uniform, .dtype = dtype, .minval = -3, .maxval = 2}, count,
          [](Words key, std::uint64_t i, auto) {
            return std::fma(random::uniform<R>(key, i), R{5}, R{-3});
          });
    // A GPU has its own logarithm, and fuses the polynomial's steps.
    constexpr double roundings = 4;
    check(
        {random_normal, dtype}, count,
        [](Words key, std::uint64_t i, auto) { return random::normal<R>(key, i); }, roundings);
    check(
        {random_normal, complex_dtype(dtype)}, count,
        [](Words key, std::uint64_t i, auto) {
          const auto part = [&](int which) {
            return random::normal<R>(random::split(key, which), i);
          };
          return Number(part(0), part(1)) / std::numbers::sqrt2;
        },
        roundings);
  }
};

TEST_P(RandomRoute, QuickDrawsWhatTheHeaderGives) {
  for (const int count : {1, 7, slow() ? 300 : 100'003}) {
    check_bits<std::uint8_t>(Dtype::uint8, count);
    check_bits<std::uint16_t>(Dtype::uint16, count);
    check_bits<std::uint32_t>(Dtype::uint32, count);
    check_bits<std::uint64_t>(Dtype::uint64, count);
    check_reals<float>(Dtype::float32, count);
    check_reals<double>(Dtype::float64, count);
    check({random_uniform, Dtype::float16}, count, [](Words key, std::uint64_t i, auto) {
      return (random::bits<std::uint16_t>(key, i) >> 6U) / 1024.0;
    });
    check({random_split}, count, [](Words key, std::uint64_t i, std::size_t word) {
      return column_of(random::split(key, i)).entries[word];
    });
  }
}

TEST_P(RandomRoute, QuickHashesArraysAndMakesKeys) {
  std::vector<Case> words(300);
  for (std::uint32_t k = 0; k < words.size(); ++k) {
    words[k].inputs = {{{1}}, {{Number(k)}}, {{Number(~k)}}, {{9}}};
  }
  const auto hashes = run_cases(plan_for({threefry2x32}, words.size()), words, {.broadcast = 9});
  for (std::uint32_t k = 0; k < words.size(); ++k) {
    const Words hash = random::threefry2x32({1, k}, {~k, 9});
    EXPECT_TRUE(same_bits(hashes[k], {{{{Number(hash.first)}}, {{Number(hash.second)}}}})) << k;
  }
  for (const auto& [dtype, high] : {std::pair{Dtype::int64, ~0U}, {Dtype::int32, 0U}}) {
    const Plan chosen = plan_for({.operation = random_key, .index_dtype = dtype}, 1);
    EXPECT_TRUE(same_bits(run_on(chosen, {Matrix{{-1000}}})[0], {{column_of({high, 4294966296})}}));
  }
}

INSTANTIATE_TEST_SUITE_P(, RandomRoute, testing::ValuesIn(table_routes()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace shoal::test
