// Stands in for libmagma, on the system's LAPACK. MOCK_MAGMA_FAULT names a way for it to go wrong.
#include <dlfcn.h>

#include <complex>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <vector>

namespace {

void* lapack = nullptr;

bool has_fault(std::string_view name) {
  const char* fault = std::getenv("MOCK_MAGMA_FAULT");
  return fault != nullptr && fault == name;
}

template <class... Arguments>
void call(const char* routine, Arguments... arguments) {
  reinterpret_cast<void (*)(Arguments...)>(dlsym(lapack, routine))(arguments...);
}

const char* job(int vectors) { return vectors == 302 ? "V" : "N"; }

template <class T>
int outcome(T* a, int work_size, int* info) {
  if (work_size < 0) return *info;
  if (has_fault("memory")) *info = -113;
  if (has_fault("divergence")) *info = 1;
  if (has_fault("stale entry")) *a *= 1.01F;
  return *info;
}

template <class T>
int form_q(const char* routine, int m, int n, int k, T* a, int lda, T* tau, int* info) {
  std::vector<T> work(n);
  call(routine, &m, &n, &k, a, &lda, tau, work.data(), &n, info);
  return *info;
}

constexpr std::size_t one_letter = 1;

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int magma_init() {
  if (has_fault("chatter")) std::fputs("init;", stderr);
  lapack = dlopen("liblapack.so.3", RTLD_NOW);
  return lapack == nullptr || has_fault("init") ? -116 : 0;
}

int magma_finalize() {
  if (has_fault("chatter")) std::fputs(";finalize", stderr);
  return 0;
}

const char* magma_strerror(int /*info*/) { return "a mock's fault"; }

void magma_version(int* major, int* minor, int* micro) {
  *major = *minor = *micro = 2;
  if (has_fault("wide integers")) micro[1] = 0;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define SHOAL_ROUTINES(r, c, R, C)                                                              \
  int magma_##r##geev(int left, int right, int n, R* a, int lda, R* re, R* im, R* vl, int ldvl, \
                      R* vr, int ldvr, R* work, int size, int* info) {                          \
    call(#r "geev_", job(left), job(right), &n, a, &lda, re, im, vl, &ldvl, vr, &ldvr, work,    \
         &size, info, one_letter, one_letter);                                                  \
    return outcome(a, size, info);                                                              \
  }                                                                                             \
  int magma_##c##geev(int left, int right, int n, C* a, int lda, C* w, C* vl, int ldvl, C* vr,  \
                      int ldvr, C* work, int size, R* reals, int* info) {                       \
    call(#c "geev_", job(left), job(right), &n, a, &lda, w, vl, &ldvl, vr, &ldvr, work, &size,  \
         reals, info, one_letter, one_letter);                                                  \
    return outcome(a, size, info);                                                              \
  }                                                                                             \
  int magma_##r##geqp3(int m, int n, R* a, int lda, int* order, R* tau, R* work, int size,      \
                       int* info) {                                                             \
    call(#r "geqp3_", &m, &n, a, &lda, order, tau, work, &size, info);                          \
    return outcome(a, size, info);                                                              \
  }                                                                                             \
  int magma_##c##geqp3(int m, int n, C* a, int lda, int* order, C* tau, C* work, int size,      \
                       R* reals, int* info) {                                                   \
    call(#c "geqp3_", &m, &n, a, &lda, order, tau, work, &size, reals, info);                   \
    return outcome(a, size, info);                                                              \
  }                                                                                             \
  int magma_##r##orgqr2(int m, int n, int k, R* a, int lda, R* tau, int* info) {                \
    return form_q(#r "orgqr_", m, n, k, a, lda, tau, info);                                     \
  }                                                                                             \
  int magma_##c##ungqr2(int m, int n, int k, C* a, int lda, C* tau, int* info) {                \
    return form_q(#c "ungqr_", m, n, k, a, lda, tau, info);                                     \
  }
// NOLINTEND(bugprone-macro-parentheses)

SHOAL_ROUTINES(s, c, float, std::complex<float>)
SHOAL_ROUTINES(d, z, double, std::complex<double>)
}
#pragma GCC visibility pop
