#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace yonder {

// Bytes that belong to someone else.
struct Bytes {
  const void* data = nullptr;
  size_t size = 0;

  // At most that many.
  Bytes first(size_t count) const { return {data, count < size ? count : size}; }
  Bytes after(size_t count) const { return {static_cast<const char*>(data) + count, size - count}; }

  static Bytes ofCString(const char* text) { return {text, std::strlen(text) + 1}; }

  template <class Container>
  static Bytes ofAll(const Container& items) {
    return {items.data(), items.size() * sizeof(*items.data())};
  }

  template <class Value>
  static Bytes of(const Value& value) {
    return {&value, sizeof value};
  }
};

constexpr uint64_t roundUp(uint64_t value, uint64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

inline uint64_t addressOf(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }

inline char* pointerTo(uint64_t address) { return reinterpret_cast<char*>(address); }

// Reads a value that need not be aligned.
template <class Value>
Value load(const void* base, size_t offset = 0) {
  Value value;
  std::memcpy(static_cast<void*>(&value), static_cast<const char*>(base) + offset, sizeof(Value));
  return value;
}

// Writes a result that the caller may not want.
template <class Target, class Value>
void give(Target* target, const Value& value) {
  if (target != nullptr) *target = static_cast<Target>(value);
}

}  // namespace yonder
