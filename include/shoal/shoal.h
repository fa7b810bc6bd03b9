/* The C API: plan, then run. Each name means what its namesake in <shoal/shoal.hpp> does, and
 * problem.hpp lists every operation's operands. No function here lets an exception out.
 * The numbers and the structs are part of the ABI, and never change. */
#ifndef SHOAL_SHOAL_H
#define SHOAL_SHOAL_H

// NOLINTBEGIN(modernize-*, performance-enum-size, readability-identifier-naming): this is C
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum shoal_status {
  SHOAL_OK = 0,
  SHOAL_INVALID_ARGUMENT = 1,
  SHOAL_UNAVAILABLE = 2,
  SHOAL_DEVICE_FAILURE = 3,
  SHOAL_OUT_OF_MEMORY = 4,
  SHOAL_INTERNAL_ERROR = 5,
} shoal_status;

enum shoal_operation {
  SHOAL_EIG = 0,
  SHOAL_SCHUR = 1,
  SHOAL_HESSENBERG = 2,
  SHOAL_EIGH = 3,
  SHOAL_SVD = 4,
  SHOAL_QR = 5,
  SHOAL_HOUSEHOLDER_PRODUCT = 6,
  SHOAL_APPLY_Q = 7,
  SHOAL_CHOLESKY = 8,
  SHOAL_CHO_SOLVE = 9,
  SHOAL_LU_FACTOR = 10,
  SHOAL_LU_SOLVE = 11,
  SHOAL_SOLVE_TRIANGULAR = 12,
  SHOAL_SOLVE = 13,
  SHOAL_INV = 14,
  SHOAL_DET = 15,
  SHOAL_SLOGDET = 16,
  SHOAL_LSTSQ = 17,
  SHOAL_PINV = 18,
  SHOAL_GENERALIZED_EIGH = 19,
  SHOAL_TRIDIAGONAL = 20,
  SHOAL_CHOLESKY_UPDATE = 21,
  SHOAL_PIVOTS_TO_PERMUTATION = 22,
  SHOAL_TRIDIAGONAL_SOLVE = 23,
  SHOAL_CSR_MATMUL = 24,
  SHOAL_COO_MATMUL = 25,
  SHOAL_CSR_TODENSE = 26,
  SHOAL_COO_TODENSE = 27,
  SHOAL_CSR_FROMDENSE = 28,
  SHOAL_COO_FROMDENSE = 29,
  SHOAL_CSR_TOCOO = 30,
  SHOAL_COO_TOCSR = 31,
  SHOAL_THREEFRY2X32 = 32,
  SHOAL_RANDOM_KEY = 33,
  SHOAL_RANDOM_SPLIT = 34,
  SHOAL_RANDOM_BITS = 35,
  SHOAL_RANDOM_UNIFORM = 36,
  SHOAL_RANDOM_NORMAL = 37,
  SHOAL_EIGH_COTANGENT = 38,
  SHOAL_DENSE_MATMUL = 39,
  SHOAL_EXPM = 40,
  SHOAL_SQRTM = 41,
  SHOAL_LOGM = 42,
  SHOAL_POWMH = 43,
  SHOAL_FROM_EIGH = 44,
  SHOAL_POLAR = 45,
  SHOAL_SOLVE_SYLVESTER = 46,
  SHOAL_SOLVE_CONTINUOUS_LYAPUNOV = 47,
  SHOAL_SOLVE_DISCRETE_LYAPUNOV = 48,
  SHOAL_SORTED_SCHUR = 49,
  SHOAL_EXPM_FRECHET = 50,
  SHOAL_EXPMH_FRECHET = 51,
  SHOAL_LOGMH_FRECHET = 52,
  SHOAL_POWMH_FRECHET = 53,
  SHOAL_FUNMH_FRECHET = 54,
  SHOAL_POLAR_FRECHET = 55,
  SHOAL_SOLVE_COMMUTATOR = 56,
  SHOAL_QR_LSTSQ = 57,
  SHOAL_LDL_FACTOR = 58,
  SHOAL_LDL_SOLVE = 59,
};

enum shoal_dtype {
  SHOAL_FLOAT32 = 0,
  SHOAL_FLOAT64 = 1,
  SHOAL_COMPLEX64 = 2,
  SHOAL_COMPLEX128 = 3,
  SHOAL_INT32 = 4,
  SHOAL_INT64 = 5,
  SHOAL_UINT8 = 6,
  SHOAL_UINT16 = 7,
  SHOAL_UINT32 = 8,
  SHOAL_UINT64 = 9,
  SHOAL_FLOAT16 = 10,
  SHOAL_BFLOAT16 = 11,
  SHOAL_FLOAT8_E4M3FN = 12,
  SHOAL_FLOAT8_E5M2 = 13,
};

/* Bits, to be joined with |. */
enum shoal_option {
  SHOAL_NO_VECTORS = 1 << 0,
  SHOAL_LEFT = 1 << 1,
  SHOAL_PACKED = 1 << 2,
  SHOAL_UPPER = 1 << 3,
  SHOAL_FULL = 1 << 4,
  SHOAL_PIVOTING = 1 << 5,
  SHOAL_PINNED = 1 << 6,
  SHOAL_RIGHT = 1 << 7,
  SHOAL_TRANSPOSE = 1 << 8,
  SHOAL_CONJUGATE = 1 << 9,
  SHOAL_UNIT_DIAGONAL = 1 << 10,
  SHOAL_FACTORS = 1 << 11,
  SHOAL_PERMUTATION = 1 << 12,
  SHOAL_PERTURB_SINGULAR = 1 << 13,
  SHOAL_DETERMINISTIC = 1 << 14,
  SHOAL_LEGACY = 1 << 15,
  SHOAL_SHIFTED = 1 << 16,
  SHOAL_FROM_ONE = 1 << 17,
  SHOAL_PARTIAL = 1 << 18,
  SHOAL_HERMITIAN = 1 << 19,
  SHOAL_PROPER = 1 << 20,
  SHOAL_UNIT_CIRCLE = 1 << 21,
  SHOAL_OUTSIDE = 1 << 22,
};

enum shoal_backend { SHOAL_AUTO = 0, SHOAL_NATIVE = 1, SHOAL_VENDOR = 2, SHOAL_MAGMA = 3 };

enum shoal_platform { SHOAL_CPU = 0, SHOAL_CUDA = 1, SHOAL_HIP = 2 };

/* A matrix's info is one of these, or else the pivot that failed, counted from 1. */
enum shoal_info {
  SHOAL_INFO_OK = 0,
  SHOAL_INFO_NOT_FINITE = -1,
  SHOAL_INFO_NO_CONVERGENCE = -2,
  SHOAL_INFO_OUTSIDE_DOMAIN = -3,
};

typedef struct shoal_device {
  int32_t platform;
  int32_t ordinal;
} shoal_device;

/* Start from shoal_problem_of, since not every default is zero. */
typedef struct shoal_problem {
  int32_t operation;
  int32_t dtype;
  int64_t batch;
  int64_t rows;
  int64_t cols;
  uint64_t options;
  int32_t backend;
  int32_t index_dtype;
  int64_t right_hand_sides;
  int64_t reflectors;
  int64_t entries;
  uint64_t offset;
  double rtol; /* -1 for the default */
  double minval;
  double maxval;
} shoal_problem;

/* A real parameter by name: "rtol", "minval", "maxval", "power" or "floor". The last two, and any
 * that a later release adds, are passed only in this way, so that shoal_problem stays as it is. */
typedef struct shoal_parameter {
  const char* name;
  double value;
} shoal_parameter;

/* One matrix's share of an operand. */
typedef struct shoal_shape {
  const char* name;
  int32_t dtype;
  int32_t rank;
  int64_t rows;
  int64_t cols;
  size_t element_bytes;
} shoal_shape;

/* What a plan has chosen, and what shoal_run wants. The pointers last as long as the plan. */
typedef struct shoal_summary {
  int32_t route;
  int32_t capturable;
  const char* kernel;
  size_t workspace_bytes;
  size_t input_count;
  size_t output_count;
  const shoal_shape* inputs;
  const shoal_shape* outputs;
} shoal_summary;

/* A batch of matrices in the device's memory. Strides count elements. */
typedef struct shoal_input {
  const void* data;
  int64_t batch_stride;
  int64_t row_stride;
  int64_t col_stride;
} shoal_input;

typedef struct shoal_output {
  void* data;
  int64_t batch_stride;
  int64_t row_stride;
  int64_t col_stride;
} shoal_output;

typedef struct shoal_plan shoal_plan;

/* The cause of this thread's latest failure, or "". It lasts until the thread's next failure. */
const char* shoal_last_error(void);

shoal_problem shoal_problem_of(int32_t operation, int32_t dtype, int64_t batch, int64_t rows,
                               int64_t cols);

/* Leaves null in *plan if it fails. */
shoal_status shoal_plan_create(const shoal_problem* problem, shoal_device device,
                               shoal_plan** plan);

/* The same with parameters, which take the place of the problem's own. `parameters` may be null if
 * there are none. */
shoal_status shoal_plan_create_with(const shoal_problem* problem, const shoal_parameter* parameters,
                                    size_t parameter_count, shoal_device device, shoal_plan** plan);

shoal_status shoal_plan_summary(const shoal_plan* plan, shoal_summary* summary);

/* Takes null too. Work that has been enqueued does not need its plan. */
void shoal_plan_destroy(shoal_plan* plan);

/* `info` may be null. `stream` is a cudaStream_t or a hipStream_t, or null for the default one. */
shoal_status shoal_run(const shoal_plan* plan, const shoal_input* inputs, size_t input_count,
                       const shoal_output* outputs, size_t output_count, int32_t* info,
                       void* workspace, size_t workspace_bytes, void* stream);

shoal_status shoal_device_count(int32_t platform, int32_t* count);

shoal_status shoal_synchronize(shoal_device device, void* stream);

shoal_status shoal_set_cpu_threads(int32_t count);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*, performance-enum-size, readability-identifier-naming)

#endif
