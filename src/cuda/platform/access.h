/* Loads and stores of up to 16 bytes. */
#ifndef STREW_CUDA_PLATFORM_ACCESS_H
#define STREW_CUDA_PLATFORM_ACCESS_H

#include <cstring>

#include "cuda/platform/platform.h"

namespace strew {

constexpr int kVectorBytes = 16;

/* Elements that move in one instruction. */
template <class Element, int kCount>
struct alignas(sizeof(Element) * kCount) Pack {
  Element elements[kCount];
};

template <class To, class From>
STREW_KERNEL To bit_cast(const From &from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

/* The type that nvcc is sure to move whole: it splits a Pack of small elements into its members. */
template <size_t kBytes>
using Unit = std::conditional_t<
    kBytes == 1, uint8_t,
    std::conditional_t<kBytes == 2, uint16_t,
                       std::conditional_t<kBytes == 4, uint32_t,
                                          std::conditional_t<kBytes == 8, uint64_t, Vector>>>>;

/* `from` is aligned to the size of T. */
template <class T>
STREW_KERNEL T load(const char *from) {
  const Unit<sizeof(T)> unit = *reinterpret_cast<const Unit<sizeof(T)> *>(from);
  return bit_cast<T>(unit);
}

template <class T>
STREW_KERNEL void store(char *to, const T &value) {
  *reinterpret_cast<Unit<sizeof(T)> *>(to) = bit_cast<Unit<sizeof(T)>>(value);
}

/* Unaligned operands are rare, and inlining their path would multiply the size of every kernel. */
template <class U>
STREW_RARE_KERNEL U load_bytes(const char *from) {
  Pack<char, sizeof(U)> bytes;
  for (size_t i = 0; i < sizeof(U); i++) bytes.elements[i] = from[i];
  return bit_cast<U>(bytes);
}

template <class U>
STREW_RARE_KERNEL void store_bytes(char *to, U value) {
  const auto bytes = bit_cast<Pack<char, sizeof(U)>>(value);
  for (size_t i = 0; i < sizeof(U); i++) to[i] = bytes.elements[i];
}

template <class T>
STREW_KERNEL T load(const char *from, bool aligned) {
  return aligned || sizeof(T) == 1 ? load<T>(from) : bit_cast<T>(load_bytes<Unit<sizeof(T)>>(from));
}

template <class T>
STREW_KERNEL void store(char *to, const T &value, bool aligned) {
  if (aligned || sizeof(T) == 1) {
    store(to, value);
  } else {
    store_bytes(to, bit_cast<Unit<sizeof(T)>>(value));
  }
}

/* One element from the host, repeated to fill a vector. It is passed in a kernel's arguments, so
 * that a CUDA graph keeps its own copy. */
struct Pattern {
  Pattern() = default;
  Pattern(const void *element, int64_t element_bytes) {
    assert(kVectorBytes % element_bytes == 0);
    for (int64_t i = 0; i < kVectorBytes; i += element_bytes) {
      std::memcpy(bytes + i, element, element_bytes);
    }
  }

  /* The part that falls on a slice's given strip. */
  template <class T>
  STREW_KERNEL T on_strip(int64_t strip) const {
    return load<T>(bytes + (strip * sizeof(T) & (kVectorBytes - 1)));
  }

  alignas(kVectorBytes) char bytes[kVectorBytes];
};

} // namespace strew

#endif
