// Vectorized access to columns: a *packet* is 16 bytes. A *padded* matrix is column-major, with
// aligned columns that end in zeros up to a whole packet, so that no loop over one needs a mask.
#pragma once

#include "team/loops.hpp"

namespace shoal {

inline constexpr int packet_bytes = 16;

template <class T>
inline constexpr int packet_size = packet_bytes / sizeof(T);

template <class T>
struct alignas(packet_bytes) Packet {
  T at[packet_size<T>];
};

/// The packet that holds an entry.
template <class T>
SHOAL_INLINE int packet_of(int index) {
  return static_cast<int>(static_cast<unsigned>(index) / packet_size<T>);
}

/// The number of packets that hold so many entries.
template <class T>
SHOAL_INLINE int packets_in(int entries) {
  return packet_of<T>(entries + packet_size<T> - 1);
}

template <class T>
SHOAL_DEVICE Packet<T>* packets(T* column) {
  return reinterpret_cast<Packet<T>*>(column);
}

template <class T>
SHOAL_DEVICE const Packet<T>* packets(const T* column) {
  return reinterpret_cast<const Packet<T>*>(column);
}

/// The packet of `entry(0)`, `entry(1)`, ...
template <class T, class Entry>
SHOAL_DEVICE Packet<T> make_packet(const Entry& entry) {
  Packet<T> packet;
  unrolled<packet_size<T>>([&](int u) { packet.at[u] = entry(u); });
  return packet;
}

template <class T>
SHOAL_DEVICE Packet<T> filled_packet(T value) {
  return make_packet<T>([&](int) { return value; });
}

/// sum + weight * x.
template <class W, class T>
SHOAL_DEVICE Packet<T> add_multiple(W weight, const Packet<T>& x, const Packet<T>& sum) {
  return make_packet<T>([&](int u) { return multiply_add(weight, x.at[u], sum.at[u]); });
}

/// sum + x^H y.
template <class T>
SHOAL_DEVICE T add_dot(const Packet<T>& x, const Packet<T>& y, T sum) {
  unrolled<packet_size<T>>([&](int u) { sum = multiply_add(conj(x.at[u]), y.at[u], sum); });
  return sum;
}

/// Packet p of column j, for code that serves padded matrices and callers' outputs alike.
template <class View>
SHOAL_DEVICE Packet<typename View::Scalar> get_packet(const View& a, int /*rows*/, int p, int j) {
  return packets(a.column(j))[p];
}

template <class View, class T>
SHOAL_DEVICE void set_packet(const View& a, int /*rows*/, int p, int j, const Packet<T>& value) {
  packets(a.column(j))[p] = value;
}

template <class T>
SHOAL_DEVICE Packet<T> get_packet(const StridedView<T>& a, int rows, int p, int j) {
  const int i = p * packet_size<T>;
  return make_packet<T>([&](int u) { return u == 0 || i + u < rows ? a(i + u, j) : T{0}; });
}

template <class T>
SHOAL_DEVICE void set_packet(const StridedView<T>& a, int rows, int p, int j,
                             const Packet<T>& value) {
  const int i = p * packet_size<T>;
  unrolled<packet_size<T>>([&](int u) {
    if (u == 0 || i + u < rows) a(i + u, j) = value.at[u];
  });
}

/// Packet p of column j of the identity.
template <class T>
SHOAL_DEVICE Packet<T> identity_packet(int p, int j) {
  return make_packet<T>(
      [&](int u) { return T{static_cast<Real<T>>(p * packet_size<T> + u == j)}; });
}

}  // namespace shoal
