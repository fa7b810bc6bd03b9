// Written by benchmarks/crossovers.py from a run on NVIDIA H100 80GB HBM3.
#include "linalg/routes/choice.hpp"

namespace shoal::routes {
namespace {

using enum Dtype;
using enum Work;

// clang-format off
constexpr Crossovers table[] = {
    {qr, float32, 1, {2786}},
    {qr, float32, 2, {3541}},
    {qr, float32, 4, {}},
    {qr, float64, 1, {873}},
    {qr, float64, 2, {1305}},
    {qr, float64, 4, {2459}},
    {qr, float64, 8, {}},
    {qr, complex64, 1, {330}},
    {qr, complex64, 2, {827}},
    {qr, complex64, 4, {1359}},
    {qr, complex64, 8, {}},
    {qr, complex128, 1, {243}},
    {qr, complex128, 2, {414}},
    {qr, complex128, 4, {648}},
    {qr, complex128, 8, {}},
    {lu, float32, 1, {1224}},
    {lu, float32, 2, {}},
    {lu, float64, 1, {867}},
    {lu, float64, 2, {2986}},
    {lu, float64, 4, {}},
    {lu, complex64, 1, {728}},
    {lu, complex64, 2, {2820}},
    {lu, complex64, 4, {}},
    {lu, complex128, 1, {371}},
    {lu, complex128, 2, {1602}},
    {lu, complex128, 4, {}},
    {cholesky, float32, 1, {732}},
    {cholesky, float32, 2, {}},
    {cholesky, float64, 1, {931}},
    {cholesky, float64, 2, {}},
    {cholesky, complex64, 1, {1786}},
    {cholesky, complex64, 2, {}},
    {cholesky, complex128, 1, {309}},
    {cholesky, complex128, 2, {}},
    {many_sides, complex64, 1, {3804}},
    {many_sides, complex64, 2, {3819}},
    {many_sides, complex64, 4, {3816}},
    {many_sides, complex64, 8, {4040}},
    {many_sides, complex64, 16, {}},
    {thin_qr, float32, 1, {2139, 6844}},
    {thin_qr, float32, 2, {}},
    {thin_qr, float64, 1, {1024, 7424}},
    {thin_qr, float64, 2, {}},
    {thin_qr, complex64, 1, {1024, 8622}},
    {thin_qr, complex64, 2, {}},
    {thin_qr, complex128, 1, {1024, 6986}},
    {thin_qr, complex128, 2, {}},
    {thin_lu, float32, 1, {1267}},
    {thin_lu, float32, 2, {6369}},
    {thin_lu, float32, 4, {12912}},
    {thin_lu, float32, 8, {24878}},
    {thin_lu, float32, 16, {35103}},
    {thin_lu, float32, 32, {38928}},
    {thin_lu, float32, 64, {41017}},
    {thin_lu, float32, 128, {}},
    {thin_lu, float64, 1, {1024}},
    {thin_lu, float64, 2, {3121}},
    {thin_lu, float64, 4, {7133}},
    {thin_lu, float64, 8, {12108}},
    {thin_lu, float64, 16, {16183}},
    {thin_lu, float64, 32, {19332}},
    {thin_lu, float64, 64, {21551}},
    {thin_lu, float64, 128, {}},
    {thin_lu, complex64, 1, {1024}},
    {thin_lu, complex64, 2, {3031}},
    {thin_lu, complex64, 4, {7246}},
    {thin_lu, complex64, 8, {14769}},
    {thin_lu, complex64, 16, {25120}},
    {thin_lu, complex64, 32, {34649}},
    {thin_lu, complex64, 64, {37096}},
    {thin_lu, complex64, 128, {}},
    {thin_lu, complex128, 1, {1024}},
    {thin_lu, complex128, 2, {1471}},
    {thin_lu, complex128, 4, {2661}},
    {thin_lu, complex128, 8, {5323}},
    {thin_lu, complex128, 16, {12473}},
    {thin_lu, complex128, 32, {24479}},
    {thin_lu, complex128, 64, {33223}},
    {thin_lu, complex128, 128, {}},
};
// clang-format on

}  // namespace

std::span<const Crossovers> measured_crossovers() { return table; }

}  // namespace shoal::routes
