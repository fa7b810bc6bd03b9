#include "core/dispatch.hpp"
#include "core/failure.hpp"
#include "shoal/types.hpp"

namespace shoal {

std::string_view name(Dtype dtype) {
  switch (dtype) {
    case Dtype::float32:
      return "float32";
    case Dtype::float64:
      return "float64";
    case Dtype::complex64:
      return "complex64";
    case Dtype::complex128:
      return "complex128";
    case Dtype::int32:
      return "int32";
    case Dtype::int64:
      return "int64";
    case Dtype::uint8:
      return "uint8";
    case Dtype::uint16:
      return "uint16";
    case Dtype::uint32:
      return "uint32";
    case Dtype::uint64:
      return "uint64";
    case Dtype::float16:
      return "float16";
    case Dtype::bfloat16:
      return "bfloat16";
    case Dtype::float8_e4m3fn:
      return "float8_e4m3fn";
    case Dtype::float8_e5m2:
      return "float8_e5m2";
  }
  no_such_value("dtype");
}

std::string_view name(Platform platform) {
  switch (platform) {
    case Platform::cpu:
      return "cpu";
    case Platform::cuda:
      return "cuda";
    case Platform::hip:
      return "hip";
  }
  no_such_value("platform");
}

std::string_view name(Backend backend) {
  switch (backend) {
    case Backend::automatic:
      return "auto";
    case Backend::native:
      return "native";
    case Backend::vendor:
      return "vendor";
    case Backend::magma:
      return "magma";
  }
  no_such_value("backend");
}

void refuse_scalar(Dtype dtype) {
  throw Error(Status::invalid_argument, "no kernel computes in " + std::string(name(dtype)));
}

}  // namespace shoal
