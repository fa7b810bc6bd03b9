// Sets an XlaCustomCallStatus, since jaxlib does not export the function for that. It is an
// optional string of the C++ library that XLA was built with: libstdc++, or in jaxlib 0.12, libc++.
#pragma once

#include <dlfcn.h>

#include <cstddef>
#include <cstring>
#include <optional>
#include <string>

namespace shoal::bindings {

class UntypedStatus {
 public:
  /// `caller` is an address in XLA's code.
  UntypedStatus(void* status, const void* caller) : status_(status), caller_(caller) {}

  void fail(const char* cause) const {
    if (status_ == nullptr) return;
    if (caller_links_libstdcxx()) {
      *static_cast<std::optional<std::string>*>(status_) = cause;
      return;
    }
    const std::size_t size = std::strlen(cause);
    const std::size_t capacity = (size / 16 + 2) * 16;
    auto* text = static_cast<char*>(::operator new(capacity));  // XLA frees it
    std::memcpy(text, cause, size + 1);
    *static_cast<LibcxxOptionalString*>(status_) = {capacity | 1, size, text, true};
  }

 private:
  struct LibcxxOptionalString {
    std::size_t capacity;  ///< odd if the text is on the heap
    std::size_t size;
    char* text;
    bool engaged;
  };

  [[nodiscard]] bool caller_links_libstdcxx() const {
    Dl_info found{};
    if (dladdr(caller_, &found) == 0) return false;
    void* library = dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) return false;
    const bool links = dlsym(library, "_ZN9__gnu_cxx27__verbose_terminate_handlerEv") != nullptr;
    dlclose(library);
    return links;
  }

  void* status_;
  const void* caller_;
};

}  // namespace shoal::bindings
