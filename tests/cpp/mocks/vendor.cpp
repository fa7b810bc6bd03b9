// Stands in for cuBLAS and cuSOLVER beside the emulated lanes, by LAPACK. Like them it fills its
// workspace and spoils what it may, and it refuses an iteration on a matrix that is not finite.
#include <dlfcn.h>

#include <algorithm>
#include <complex>
#include <cstring>
#include <string>
#include <type_traits>
#include <vector>

namespace {

using Long = std::int64_t;
using Bytes = std::size_t;
constexpr int invalid = 3;
constexpr int work_size = 37;

/// Passes numbers by address, and then enough lengths of strings.
template <class T, class... Arguments>
int fortran(const std::string& routine, Arguments... arguments) {
  static void* const library = dlopen(SHOAL_LAPACK_FILE, RTLD_NOW);
  const char letter = (std::is_floating_point_v<T> ? "sd" : "cz")[sizeof(std::abs(T{})) / 8];
  const auto call = [&](auto... addresses) {
    using Function = void(decltype(addresses)..., Bytes, Bytes, Bytes, Bytes);
    reinterpret_cast<Function*>(dlsym(library, (letter + routine + "_").c_str()))(addresses..., 1,
                                                                                  1, 1, 1);
  };
  const auto address = []<class A>(A& argument) -> const void* {
    if constexpr (std::is_pointer_v<A>) {
      return argument;
    } else {
      return &argument;
    }
  };
  call(address(arguments)...);
  return 0;
}

template <class T>
struct Mock {
  using R = decltype(std::abs(T{}));
  static constexpr bool real = std::is_same_v<T, R>;

  int size;
  std::vector<T> work = std::vector<T>(size);
  std::vector<R> reals = std::vector<R>(size);

  Mock(void* workspace, int m, int n) : size(4 * (m + 8) * (n + 8)) {
    std::memset(workspace, 0xff, work_size * sizeof(T));
  }

  static bool finite(int m, int n, const T* a, Long lda) {
    R zero = 0;
    for (int k = 0; k < m * n; ++k) zero += 0 * std::abs(a[k / m * lda + k % m]);
    return zero == 0;
  }

  /// It leaves close values out of order.
  int eigh(int job, int triangle, int n, T* a, int lda, void* w, int* info) {
    if (!finite(n, n, a, lda)) return invalid;
    const auto call = [&](const char* name, auto... last) {
      return fortran<T>(name, "NV"[job], "LU"[triangle], n, a, lda, w, work.data(), size, last...);
    };
    const int answer = real ? call("syev", info) : call("heev", reals.data(), info);
    R* const values = static_cast<R*>(w);
    if (n > 2 && values[1] - values[0] < (values[n - 1] - values[0]) / 1024) {
      std::swap(values[0], values[1]);
    }
    return answer;
  }

  int svd(char left, char right, int m, int n, T* a, int lda, void* s, T* u, int ldu, T* vh,
          int ldvh, int* info) {
    if (m < n || !finite(m, n, a, lda)) return invalid;
    const auto call = [&](auto... last) {
      return fortran<T>("gesvd", left, right, m, n, a, lda, s, u, ldu, vh, ldvh, work.data(), size,
                        last...);
    };
    return real ? call(info) : call(reals.data(), info);
  }

  /// Its values are wrong for a nearly singular matrix, and it says so. It fails on zeros.
  int polar_svd(int thin, int m, int n, T* a, int lda, R* s, T* u, int ldu, T* v, Long ldv,
                int* info, double* added) {
    std::vector<T> vh(Bytes{1} * n * n);
    const int answer = svd("AS"[thin], 'S', m, n, a, lda, s, u, ldu, vh.data(), n, info);
    for (int k = 0; k < n * n; ++k) {
      v[k % n * ldv + k / n] = vh[k];
      if constexpr (!real) v[k % n * ldv + k / n] = std::conj(vh[k]);
    }
    if (s[0] == 0) return invalid;
    *added = s[n - 1] > s[0] / 1024 ? 0 : 1;
    s[0] += *added;
    return answer;
  }

  int eig(int job, int n, T* a, int lda, std::complex<R>* w, T* v, int ldv, int* info) {
    if (!finite(n, n, a, lda)) return invalid;
    if (!real) {
      return fortran<T>("geev", 'N', "NV"[job], n, a, lda, w, v, 1, v, ldv, work.data(), size,
                        reals.data(), info);
    }
    fortran<T>("geev", 'N', "NV"[job], n, a, lda, reals.data(), &reals[n], v, 1, v, ldv,
               work.data(), size, info);
    for (int k = 0; k < n; ++k) w[k] = {reals[k], reals[n + k]};
    return 0;
  }
};

/// `body(a)` with the type that a cudaDataType names.
template <class Body>
int typed(int type, void* a, const Body& body) {
  if (type == 0) return body(static_cast<float*>(a));
  if (type == 1) return body(static_cast<double*>(a));
  if (type == 4) return body(static_cast<std::complex<float>*>(a));
  return type == 5 ? body(static_cast<std::complex<double>*>(a)) : invalid;
}

int answer(int* size) {
  *size = work_size;
  return 0;
}

int answer(Bytes* on_device, Bytes* on_host) {
  *on_device = *on_host = work_size * sizeof(std::complex<double>);
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,bugprone-macro-parentheses): the vendor's names
#define SHOAL_ENTRY extern "C" __attribute__((visibility("default"))) int

SHOAL_ENTRY cublasCreate_v2(void**) { return 0; }
SHOAL_ENTRY cublasSetStream_v2(void*, void*) { return 0; }
SHOAL_ENTRY cublasSetMathMode(void*, int) { return 0; }
SHOAL_ENTRY cublasSetWorkspace_v2(void*, void*, Bytes) { return 0; }
SHOAL_ENTRY cusolverDnCreate(void**) { return 0; }
SHOAL_ENTRY cusolverDnSetStream(void*, void*) { return 0; }

#define SHOAL_ROUTINES(X, T, Or, Sy)                                                               \
  SHOAL_ENTRY cublas##X##gemmStridedBatched(                                                       \
      void*, int op_a, int op_b, int m, int n, int k, T* alpha, T* a, int lda, Long a_stride,      \
      T* b, int ldb, Long b_stride, T* beta, T* c, int ldc, Long c_stride, int batch) {            \
    for (int i = 0; i < batch; ++i) {                                                              \
      fortran<T>("gemm", "NTC"[op_a], "NTC"[op_b], m, n, k, alpha, a + i * a_stride, lda,          \
                 b + i * b_stride, ldb, beta, c + i * c_stride, ldc);                              \
    }                                                                                              \
    return 0;                                                                                      \
  }                                                                                                \
  SHOAL_ENTRY cublas##X##trsm_v2(void*, int side, int triangle, int op, int unit, int m, int n,    \
                                 T* alpha, const T* a, int lda, T* b, int ldb) {                   \
    /* With the transpose, since the reference BLAS would skip zeros and their NaN. */             \
    if (side != 0 || op != 0) return invalid;                                                      \
    std::vector<T> flipped(Bytes{1} * m * m);                                                      \
    for (int k = 0; k < m * m; ++k) flipped[k] = a[k % m * lda + k / m];                           \
    return fortran<T>("trsm", 'L', "UL"[triangle], 'T', "NU"[unit], m, n, alpha, flipped.data(),   \
                      m, b, ldb);                                                                  \
  }                                                                                                \
  SHOAL_ENTRY cusolverDn##X##potrf_bufferSize(void*, int, int, T*, int, int* size) {               \
    return answer(size);                                                                           \
  }                                                                                                \
  SHOAL_ENTRY cusolverDn##X##potrf(void*, int triangle, int n, T* a, int lda, T*, int,             \
                                   int* info) {                                                    \
    if (n > 1) a[lda] = NAN;                                                                       \
    return fortran<T>("potrf", "LU"[triangle], n, a, lda, info);                                   \
  }                                                                                                \
  SHOAL_ENTRY cusolverDn##X##potrfBatched(void*, int triangle, int n, T** a, int lda, int* info,   \
                                          int batch) {                                             \
    for (int i = 0; i < batch; ++i) {                                                              \
      cusolverDn##X##potrf(nullptr, triangle, n, a[i], lda, nullptr, 0, info + i);                 \
    }                                                                                              \
    return 0;                                                                                      \
  }                                                                                                \
  SHOAL_ENTRY cusolverDn##X##getrf_bufferSize(void*, int, int, T*, int, int* size) {               \
    return answer(size);                                                                           \
  }                                                                                                \
  SHOAL_ENTRY cusolverDn##X##getrf(void*, int m, int n, T* a, int lda, T*, int* pivots,            \
                                   int* info) {                                                    \
    return fortran<T>("getrf", m, n, a, lda, pivots, info);                                        \
  }                                                                                                \
  SHOAL_ENTRY cusolverDn##X##geqrf_bufferSize(void*, int, int, T*, int, int* size) {               \
    return answer(size);                                                                           \
  }                                                                                                \
  SHOAL_ENTRY cusolverDn##X##geqrf(void*, int m, int n, T* a, int lda, T* tau, T* work, int,       \
                                   int* info) {                                                    \
    Mock<T> mock(work, m, n);                                                                      \
    return fortran<T>("geqrf", m, n, a, lda, tau, mock.work.data(), mock.size, info);              \
  }                                                                                                \
  SHOAL_ENTRY cusolverDn##X##Or##gqr_bufferSize(void*, int, int, int, T*, int, T*, int* size) {    \
    return answer(size);                                                                           \
  }                                                                                                \
  SHOAL_ENTRY cusolverDn##X##Or##gqr(void*, int m, int n, int k, T* a, int lda, T* tau, T* work,   \
                                     int, int* info) {                                             \
    Mock<T> mock(work, m, n);                                                                      \
    return fortran<T>(#Or "gqr", m, n, k, a, lda, tau, mock.work.data(), mock.size, info);         \
  }                                                                                                \
  SHOAL_ENTRY cusolverDn##X##Or##mqr_bufferSize(void*, int, int, int, int, int, T*, int, T*, T*,   \
                                                int, int* size) {                                  \
    return answer(size);                                                                           \
  }                                                                                                \
  SHOAL_ENTRY cusolverDn##X##Or##mqr(void*, int side, int op, int m, int n, int k, T* a, int lda,  \
                                     T* tau, T* c, int ldc, T* work, int, int* info) {             \
    Mock<T> mock(work, m, n);                                                                      \
    return fortran<T>(#Or "mqr", "LR"[side], "NTC"[op], m, n, k, a, lda, tau, c, ldc,              \
                      mock.work.data(), mock.size, info);                                          \
  }                                                                                                \
  SHOAL_ENTRY cusolverDn##X##Sy##evd_bufferSize(void*, int, int, int, T*, int, void*, int* size) { \
    return answer(size);                                                                           \
  }                                                                                                \
  SHOAL_ENTRY cusolverDn##X##Sy##evd(void*, int job, int triangle, int n, T* a, int lda, void* w,  \
                                     T* work, int, int* info) {                                    \
    return Mock<T>(work, n, n).eigh(job, triangle, n, a, lda, w, info);                            \
  }                                                                                                \
  SHOAL_ENTRY cusolverDn##X##gesvd_bufferSize(void*, int, int, int* size) { return answer(size); } \
  SHOAL_ENTRY cusolverDn##X##gesvd(void*, char left, char right, int m, int n, T* a, int lda,      \
                                   void* s, T* u, int ldu, T* vh, int ldvh, T* work, int, void*,   \
                                   int* info) {                                                    \
    return Mock<T>(work, m, n).svd(left, right, m, n, a, lda, s, u, ldu, vh, ldvh, info);          \
  }

SHOAL_ROUTINES(S, float, or, sy)
SHOAL_ROUTINES(D, double, or, sy)
SHOAL_ROUTINES(C, std::complex<float>, un, he)
SHOAL_ROUTINES(Z, std::complex<double>, un, he)

SHOAL_ENTRY cusolverDnXsyevBatched_bufferSize(void*, void*, int, int, Long, int, void*, Long, int,
                                              void*, int, Bytes* on_device, Bytes* on_host, Long) {
  return answer(on_device, on_host);
}

SHOAL_ENTRY cusolverDnXsyevBatched(void*, void*, int job, int triangle, Long n, int type, void* all,
                                   Long lda, int, void* w, int, void* work, Bytes, void*, Bytes,
                                   int* info, Long batch) {
  return typed(type, all, [&]<class T>(T* a) {
    int status = 0;
    for (Long i = 0; i < batch; ++i) {
      status |= Mock<T>(work, int(n), int(n))
                    .eigh(job, triangle, int(n), a + i * n * lda, int(lda),
                          static_cast<typename Mock<T>::R*>(w) + i * n, info + i);
    }
    return status;
  });
}

SHOAL_ENTRY cusolverDnXgesvdp_bufferSize(void*, void*, int, int, Long, Long, int, void*, Long, int,
                                         void*, int, void*, Long, int, void*, Long, int,
                                         Bytes* on_device, Bytes* on_host) {
  return answer(on_device, on_host);
}

SHOAL_ENTRY cusolverDnXgesvdp(void*, void*, int, int thin, Long m, Long n, int type, void* matrix,
                              Long lda, int, void* s, int, void* u, Long ldu, int, void* v,
                              Long ldv, int, void* work, Bytes, void*, Bytes, int* info,
                              double* added) {
  return typed(type, matrix, [&]<class T>(T* a) {
    return Mock<T>(work, int(m), int(n))
        .polar_svd(thin, int(m), int(n), a, int(lda), static_cast<typename Mock<T>::R*>(s),
                   static_cast<T*>(u), int(ldu), static_cast<T*>(v), ldv, info, added);
  });
}

SHOAL_ENTRY cusolverDnXgeev_bufferSize(void*, void*, int, int, Long, int, void*, Long, int, void*,
                                       int, void*, Long, int, void*, Long, int, Bytes* on_device,
                                       Bytes* on_host) {
  return answer(on_device, on_host);
}

SHOAL_ENTRY cusolverDnXgeev(void*, void*, int, int job, Long n, int type, void* matrix, Long lda,
                            int, void* w, int, void*, Long, int, void* v, Long ldv, int, void*,
                            Bytes, void* host, Bytes, int* info) {
  return typed(type, matrix, [&]<class T>(T* a) {
    return Mock<T>(host, int(n), int(n))
        .eig(job, int(n), a, int(lda), static_cast<std::complex<typename Mock<T>::R>*>(w),
             static_cast<T*>(v), int(ldv), info);
  });
}
// NOLINTEND(readability-identifier-naming,bugprone-macro-parentheses)
