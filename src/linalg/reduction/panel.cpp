#include "linalg/reduction/panel.hpp"

#include <algorithm>

#include "linalg/blocked/product.hpp"
#include "linalg/reduction/tuning.hpp"

namespace shoal::reduction {
namespace {

using blocked::Schedule;

static_assert(2 * max_panel <= max_pairs);

constexpr int cache_line_bytes = 128;

int entries_in(int bytes, Dtype dtype) { return bytes / static_cast<int>(size_of(dtype)); }

/// For `a` from (first_row, first_col) on, with no `share` yet.
Bands bands_of(Form form, const Matrices& a, int first_row, int first_col) {
  const int height = entries_in(Bands::bytes, a.dtype);
  const auto bottom =
      static_cast<std::int64_t>(round_up(a.rows, entries_in(cache_line_bytes, a.dtype)));
  const int count = divide_up(bottom - first_row, height);
  const auto top = static_cast<int>(bottom - std::int64_t{count} * height);
  const int left = first_col / Bands::unit_cols * Bands::unit_cols;
  const bool is_triangle = form == Form::tridiagonal;
  return {top,
          left,
          count,
          divide_up((is_triangle ? top + height : a.cols) - left, Bands::unit_cols),
          is_triangle ? height / Bands::unit_cols : 0,
          band_gap(form)};
}

int numbers_in(const Bands& bands) { return bands.start(bands.count) - bands.gap; }

int least_share(Form form, const Bands& bands) {
  const int widest = form == Form::triangular ? 0 : bands.units(bands.count - 1);
  return std::max(
      {fewest_units, divide_up(widest, max_band_parts), divide_up(numbers_in(bands), max_parts)});
}

/// The bytes that a block can hold of the matrix.
int room_to_hold(const Schedule& schedule, int taken) {
  if (schedule.properties.warp_width == 1) return 0;
  const auto bytes = static_cast<int>(schedule.on_chip_bytes());
  return std::clamp(bytes - taken, 0, schedule.tuning.held_units * Bands::unit_bytes);
}

struct Sharing {
  int parts;
  std::int64_t at_once;
  double time;  ///< of a pass and its completion
};

/// The blocks for each matrix. With more, a batch takes turns, but more of it is on chip.
Sharing choose_sharing(const Schedule& schedule, Form form, const Bands& bands) {
  const int processors = std::max(schedule.properties.processors, 1);
  const int most = divide_up(numbers_in(bands), least_share(form, bands));
  const double bytes =
      1.0 * (bands.start(bands.count) - bands.count * bands.gap) * Bands::unit_bytes;
  const int room = room_to_hold(schedule, max_block_size / 32 * pass_warp_bytes);
  const auto sharing = [&](int parts, std::int64_t at_once) -> Sharing {
    const std::int64_t running = std::min<std::int64_t>(at_once, processors);
    const int turns = divide_up(schedule.batch, running);
    return {parts, at_once,
            turns * reflector_time(parts, static_cast<int>(running * parts), bytes / parts, room)};
  };
  if (schedule.tuning.panel_parts > 0)
    return sharing(std::min(schedule.tuning.panel_parts, most), schedule.batch);
  // A CPU's results must not depend on its number of threads.
  if (schedule.properties.warp_width == 1)
    return sharing(std::min(divide_up(numbers_in(bands), thread_units), most), schedule.batch);
  Sharing best = sharing(1, schedule.batch);
  for (int turns = 1; turns <= most_panel_turns; ++turns) {
    const std::int64_t at_once = divide_up(schedule.batch, turns);
    const auto parts = static_cast<int>(std::min<std::int64_t>(processors / at_once, most));
    if (parts > 1 && sharing(parts, at_once).time < best.time) best = sharing(parts, at_once);
  }
  return best;
}

/// The pieces of a column of a factor, a power of two.
int pieces_for(const Matrices& a, int rows) {
  return lanes_for(divide_up(rows, entries_in(piece_bytes, a.dtype)), max_pieces);
}

void share_rows(PanelJob& job, Side side, int warp) {
  Half& half = job.halves[static_cast<int>(side)];
  // The pivoted QR swaps whole columns.
  const int origin = std::min(job.first, job.first_row) / 4 * 4;
  const int rows = half.a.rows - (job.form == Form::triangular && side == Side::left ? 0 : origin);
  int parts = job.parts;
  if (job.form == Form::hessenberg && parts > 1) {
    parts = side == Side::left ? (parts + 1) / 2 : parts / 2;
    half.first_part = side == Side::left ? 0 : job.parts - parts;
  }
  half.span = divide_up(rows, parts);
  half.at_once = lanes_for(std::max(half.span, warp), job.shape.lanes);

  const int live = half.a.rows - origin;
  const int warps = job.parts * job.shape.lanes / warp;
  const int worth = warp == 1 ? max_pieces : lanes_for(warps / warps_for_a_piece, max_pieces);
  half.dots.cols = std::min({half.dots.cols, pieces_for(half.a, live), worth});
  half.piece = static_cast<int>(round_up(divide_up(live, half.dots.cols), 4));
}

}  // namespace

Panels::Panels(blocked::Scratch& scratch, const blocked::Tuning& tuning, Form form,
               const Matrices& a, const Matrices& tau, const Matrices& tau_right)
    : width_(panel_width(tuning, std::min(a.rows, a.cols))), job_{form} {
  const int pairs = form == Form::triangular ? width_ : 2 * width_;
  const Bands bands = bands_of(form, a, 0, 0);
  // A plan may be asked of a matrix that no memory could hold, whose numbers would overflow.
  Bands some = bands;
  some.count = std::min(bands.count, max_parts * fewest_units);
  some.first_units = std::min(bands.first_units, max_parts * fewest_units);
  const int parts = std::clamp(divide_up(numbers_in(some), fewest_units), 1, max_parts);
  const int band_parts =
      std::min(divide_up(bands.units(bands.count - 1), fewest_units), max_band_parts) + 1;
  const auto take_half = [&](const Matrices& seen, const Matrices& scales, int sums) -> Half {
    return {seen, scales, scratch.take(a.dtype, seen.rows, sums + pairs).from(0, sums),
            scratch.take(a.dtype, pairs, pieces_for(a, seen.rows))};
  };
  const int sums = form == Form::triangular ? 0 : std::min(band_parts, parts);
  job_.halves[0] = take_half(a, tau, sums + (job_.is_hermitian() ? bands.count : 0));
  job_.halves[1] = take_half(a.adjoint(), tau_right, job_.is_hermitian() ? 0 : bands.count);
  job_.x = scratch.take(a.dtype, a.rows);
  job_.squares = scratch.take(real_dtype(a.dtype), parts).transpose();
  job_.overlaps = scratch.take(a.dtype, job_.is_on_both_sides() ? parts : 0).transpose();
  job_.arrivals = scratch.take(Dtype::int32, parts > 1 ? cache_line_bytes / 4 : 0);
}

PanelJob Panels::plan(const Schedule& schedule, int first, int end, int first_row) const {
  PanelJob job = job_;
  const Matrices& a = job.half(Side::left).a;
  job.first = first;
  job.first_row = first_row;
  job.reflectors =
      job.form == Form::bidiagonal ? 2 * (end - first) - (end == a.cols ? 1 : 0) : end - first;
  Bands& bands = job.bands = bands_of(job.form, a, first_row, first);
  const Sharing sharing = choose_sharing(schedule, job.form, bands);
  bands.share = std::max(divide_up(numbers_in(bands), sharing.parts), least_share(job.form, bands));
  job.parts = divide_up(numbers_in(bands), bands.share);
  job.batch = schedule.batch;
  job.at_once = job.parts > 1 ? sharing.at_once : job.batch;
  job.squares.cols = job.overlaps.cols = job.parts;

  const int warp = schedule.properties.warp_width;
  const int warps = warp == 1 ? 1 : lanes_for(bands.share, max_block_size / warp);
  job.held_offset =
      static_cast<int>(round_up(std::max(std::size_t{pass_warp_bytes} * warps,
                                         completion_entries(warps * warp) * size_of(a.dtype)),
                                16));
  const auto turns = static_cast<std::int64_t>(round_up(bands.share, warps));
  const std::int64_t held =
      std::min<std::int64_t>(room_to_hold(schedule, job.held_offset) / Bands::unit_bytes, turns);
  job.held = static_cast<int>((held << 16) / turns);
  // On a CPU the bytes serve as the estimate of work, and give each part a thread.
  job.shape = {warp == 1 ? TeamKind::lane : TeamKind::block, warps * warp, 1,
               static_cast<int>(warp == 1 ? schedule.on_chip_bytes()
                                          : job.held_offset + held * Bands::unit_bytes)};
  share_rows(job, Side::left, warp);
  share_rows(job, Side::right, warp);
  return job;
}

bool Panels::ready_barrier(const Schedule& schedule) const {
  if (schedule.properties.warp_width == 1) return false;
  if (job_.arrived == 0) blocked::clear_mail(schedule, job_.arrivals);
  return true;
}

void Panels::update(const Schedule& schedule, const PanelJob& job, int end) {
  const Matrices& a = job.half(Side::left).a;
  const int row = job.form == Form::hessenberg ? job.first_row : end;
  if (row >= a.rows || end >= a.cols) return;
  const int pairs = job.step(job.reflectors).pairs;
  multiply(schedule, -1, job.half(Side::left).factor.col_range(0, pairs).from(row, 0),
           job.half(Side::right).factor.col_range(0, pairs).from(end, 0).adjoint(), 1,
           a.from(row, end));
}

int panel_width(const blocked::Tuning& tuning, std::int64_t steps) {
  return static_cast<int>(
      std::clamp<std::int64_t>(steps / min_panels, 1, std::min(tuning.panel, max_panel)));
}

std::size_t panel_scratch(const blocked::Tuning& tuning, Form form, Dtype dtype, std::int64_t rows,
                          std::int64_t cols) {
  blocked::Scratch scratch;
  const Panels panels(scratch, tuning, form, blocked::matrices_of(Output{}, dtype, rows, cols), {});
  return scratch.bytes();
}

int panel_parts(const Schedule& schedule, Form form, const Matrices& a) {
  return choose_sharing(schedule, form, bands_of(form, a, 0, 0)).parts;
}

double panel_column_time(const Schedule& schedule, Form form, const Matrices& a) {
  const double time = choose_sharing(schedule, form, bands_of(form, a, 0, 0)).time;
  return form == Form::bidiagonal ? 2 * time : time;
}

}  // namespace shoal::reduction
