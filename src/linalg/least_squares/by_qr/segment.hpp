// One team's share of a problem, on chip: a segment of the matrix, and after its lines those of a
// part of the right-hand sides. Loads are collective: every lane of the crew calls them.
#pragma once

#include "linalg/direct/line_groups.hpp"
#include "linalg/direct/transfer.hpp"
#include "linalg/least_squares/by_qr/job.hpp"
#include "team/safe_scaling.hpp"

namespace shoal::least_squares {

template <class T, concepts::Team Team, concepts::Team Lanes>
class Segment {
 public:
  using R = Real<T>;
  using View = direct::Lines<T, tile_width(is_complex_v<T>), Memory::on_chip>;

  SHOAL_DEVICE Segment(const QrJob& job, const Team& team, const Crew<Lanes>& crew)
      : job_(job), team_(team), crew_(crew), length_(job.length) {
    const int before = crew.own * job.layout.bytes;
    memory_ = crew.on_chip + before;
    if (job.segments == 1 && job.parts == 1) return;
    const std::int64_t teams = std::int64_t{job.segments} * job.parts;
    crew_.first = crew.first / teams;
    const std::int64_t own = crew.first - crew_.first * teams;
    index_ = static_cast<int>(own / job.parts);
    part_ = static_cast<int>(own - std::int64_t{index_} * job.parts);
    const int even = job.length / job.segments;
    const int longer = job.length - even * job.segments;
    top_ = index_ * even + smaller(index_, longer);
    length_ = even + static_cast<int>(index_ < longer);
  }

  [[nodiscard]] SHOAL_DEVICE View matrix() const { return {array<T>(0), job_.layout.stride}; }
  [[nodiscard]] SHOAL_DEVICE int length() const { return length_; }
  [[nodiscard]] SHOAL_DEVICE int all_lines() const { return job_.lines + job_.part_sides; }
  [[nodiscard]] SHOAL_DEVICE bool has_item() const { return crew_.own < crew_.count; }
  [[nodiscard]] SHOAL_DEVICE bool is_finite() const { return shoal::is_finite(peak_); }

  template <class V>
  [[nodiscard]] SHOAL_DEVICE V* array(int offset) const {
    return reinterpret_cast<V*>(memory_ + offset);
  }

  /// Loads the lines, and scales the matrix and each right-hand side into range. With `to_ceiling`,
  /// the matrix goes to the top of that range. The right-hand sides of a wide problem are
  /// conjugated, and so is the matrix if `conjugates`. Syncs before and after.
  SHOAL_DEVICE void load(bool to_ceiling, bool conjugates) {
    const View a = matrix();
    const int tiles = View::tiles_in(length_);
    R* const peaks = array<R>(job_.layout.peaks);
    crew_.lanes.sync();
    for_steps(LaneTeam{}, 0, job_.part_sides > 0 ? 2 : 1, [&](int operand) {
      const int first = operand * job_.lines;
      const bool is_short = operand == 1 && job_.wide;
      const Input source = advanced(operand == 0 ? job_.a : job_.b, sizeof(T), crew_.first,
                                    operand * first_side(), is_short ? index_ * job_.lines : top_);
      direct::start_loading<4>(crew_, job_.layout.bytes, View{&a(first, 0), a.stride}, source,
                               operand == 0 ? job_.lines : job_.part_sides, loaded_length(first),
                               direct::Part::all);
    });
    finish_copies();
    crew_.lanes.sync();

    direct::for_lines(team_, 0, all_lines(), tiles, [&](const auto& group) {
      for_shares(group, loaded_length(group.line), tiles * View::width,
                 [&](int i) { a(group.line, i) = T{0}; });
      const int exponent = job_.given_exponents.data == nullptr ? 0 : align_stack(group);
      unsigned peak = 1;  // which covers a double that has only trailing bits
      group.template steps<typename View::Tile>(
          0, tiles, [&](int t) { return a[group.line][t]; },
          [&](int, const auto& tile) {
            unrolled<View::width>([&](int u) { peak = larger(leading_bits(tile[u]), peak); });
          });
      const R size =
          with_leading_bits<R>(smaller(group_max(group, peak), leading_bits(R{INFINITY})));
      if (!group.leads()) return;
      peaks[group.line] = size;
      array<int>(job_.layout.exponents)[group.line] = exponent;
    });
    team_.sync();
    peak_ = 0;
    for_lanes(team_, 0, job_.lines, [&](int line) { peak_ = larger(peaks[line], peak_); });
    peak_ = team_max(team_, peak_);
    excess_ =
        to_ceiling ? SafeScaling<R>(peak_).exponent - ceiling : excess_exponent(peak_, ceiling);

    direct::for_lines(team_, 0, all_lines(), tiles, [&](const auto& group) {
      const int shift = -excess(group.line);
      const bool flips = is_complex_v<T> && (group.line < job_.lines ? conjugates : job_.wide);
      for_shares(group, 0, shift != 0 || flips ? length_ : 0, [&](int i) {
        const T entry = times_power_of_two(a(group.line, i), shift);
        a(group.line, i) = flips ? conj(entry) : entry;
      });
    });
    team_.sync();
  }

  /// The entries `given(line)(i)` of a whole problem, from device memory, scaled as its lines are.
  [[nodiscard]] SHOAL_DEVICE auto given(int line) const {
    const bool is_side = line >= job_.lines;
    return [view = InputView<T>(is_side ? job_.b : job_.a, item()),
            first = is_side ? side_of(line) : 0, scale = power_of_two<R>(-excess(line))](
               int i, int j = 0) { return view(first + j, i) * scale; };
  }

  /// Stores the group's line as a solution, or NaN if that has `failed` or its data are not finite.
  SHOAL_DEVICE void store_solution(const direct::LineGroup<Team>& group, bool failed) const {
    failed |= !is_finite() || !shoal::is_finite(array<R>(job_.layout.peaks)[group.line]);
    const int shift = exponent(group.line) - (job_.stage == Stage::solve ? exponent(0) : 0);
    const int count = job_.wide ? length_ : job_.lines;
    for_shares(group, 0, is_own(group.line) ? count : 0, [&](int i) {
      const T entry = times_power_of_two(matrix()(group.line, i), shift);
      T& out = matrix_of<T>(job_.x, item())(side_of(group.line), top_ + i);
      out = job_.wide ? conj(entry) : entry;
      if (failed) out = not_a_number<T>();
    });
  }

  /// Stores R and the first entries of the right-hand sides in the stack. The caller syncs before;
  /// it syncs after.
  SHOAL_DEVICE void store_in_stack() const {
    const int n = job_.lines;
    const StridedView<T> stack = matrix_of<T>(job_.stack.lines, item());
    direct::for_lines(team_, 0, all_lines(), 2 * n, [&](const auto& group) {
      const int line = group.line;
      const bool stores = has_item() && is_own(line);
      for_shares(group, 0, stores ? n : 0, [&](int i) {
        stack(line < n ? line : n + side_of(line), index_ * n + i) =
            i <= line ? matrix()(line, i) : T{0};
      });
      if (stores && group.leads() && (line == 0 || line >= n))
        matrix_of<int>(job_.stack.exponents, item())(index_, exponent_column(line)) =
            exponent(line);
    });
    team_.sync();
  }

  /// From the first lane of the first part: writes the rank and the info, and tells a later svd
  /// that it has nothing to do.
  SHOAL_DEVICE void report(int rank, std::int32_t info) const {
    if (part_ != 0 || team_.rank() != 0) return;
    matrix_of<std::int32_t>(job_.rank, item())(0, 0) = info == info_ok ? rank : 0;
    if (job_.info != nullptr) job_.info[item()] = info;
    if (job_.stack.lines.data != nullptr)
      matrix_of<T>(job_.stack.lines, item())(0, 0) = not_a_number<T>();
  }

 private:
  static constexpr int ceiling = squarable_exponent<R>;

  [[nodiscard]] SHOAL_DEVICE std::int64_t item() const { return crew_.first + crew_.own; }

  /// The last part overlaps the one before. With equally many lines, all find the same bits of R.
  [[nodiscard]] SHOAL_DEVICE int first_side() const {
    return smaller(part_ * job_.part_sides, job_.sides - job_.part_sides);
  }
  [[nodiscard]] SHOAL_DEVICE int side_of(int line) const {
    return first_side() + line - job_.lines;
  }

  /// Whether this part is the one that writes the line's results.
  [[nodiscard]] SHOAL_DEVICE bool is_own(int line) const {
    return line < job_.lines ? part_ == 0 : side_of(line) >= part_ * job_.part_sides;
  }

  [[nodiscard]] SHOAL_DEVICE int loaded_length(int line) const {
    return job_.wide && line >= job_.lines ? job_.lines : length_;
  }

  [[nodiscard]] SHOAL_DEVICE int exponent_column(int line) const {
    return line < job_.lines ? 0 : 1 + side_of(line);
  }

  /// The e for which `load` has scaled the line by 2^-e.
  [[nodiscard]] SHOAL_DEVICE int excess(int line) const {
    if (line < job_.lines) return excess_;
    return excess_exponent(array<R>(job_.layout.peaks)[line], ceiling);
  }

  /// The same with the scaling of all earlier stages.
  [[nodiscard]] SHOAL_DEVICE int exponent(int line) const {
    return array<int>(job_.layout.exponents)[line] + excess(line);
  }

  /// Brings the stacked pieces of a line to the highest of their exponents, and returns that.
  [[nodiscard]] SHOAL_DEVICE int align_stack(const direct::LineGroup<Team>& group) const {
    const int n = job_.lines;
    const bool is_stacked = has_item() && (group.line < n || !job_.wide);
    const int end = is_stacked ? (top_ + length_ - 1) / n + 1 : 0;
    const auto of_piece = [&](int piece) {
      return matrix_of<int>(job_.given_exponents, item())(piece, exponent_column(group.line));
    };
    int highest = is_stacked ? INT_MIN : 0;
    for_shares(group, top_ / n, end,
               [&](int piece) { highest = larger(of_piece(piece), highest); });
    highest = group_max(group, highest);
    for_shares(group, top_ / n, end, [&](int piece) {
      const int shift = of_piece(piece) - highest;
      const int last = shift == 0 ? 0 : smaller(piece * n + n - top_, length_);
      for_steps(LaneTeam{}, larger(piece * n - top_, 0), last, [&](int i) {
        matrix()(group.line, i) = times_power_of_two(matrix()(group.line, i), shift);
      });
    });
    return highest;
  }

  const QrJob& job_;
  Team team_;
  Crew<Lanes> crew_;
  std::byte* memory_ = nullptr;
  int length_;
  int index_ = 0;
  int part_ = 0;
  int top_ = 0;  // its first row
  R peak_ = 0;
  int excess_ = 0;
};

}  // namespace shoal::least_squares
