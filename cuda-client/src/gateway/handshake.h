#pragma once

#include <map>
#include <string>

#include "base/socket.h"

namespace yonder {

// The other side said no, or a setting is wrong. The text is for the user.
struct Refusal : std::runtime_error {
  explicit Refusal(const std::string& text, bool mayPass = false)
      : std::runtime_error(text), mayPass(mayPass) {}

  // Asking again later could succeed.
  bool mayPass;
};

// A handshake message, as docs/handshake.md gives it.
class Message {
 public:
  explicit Message(const std::string& type) { with("type", type); }

  // The file takes a descriptor that comes with the message.
  static Message read(Socket& socket, Clock::time_point deadline, SharedFile* passed = nullptr);

  Message& with(const std::string& key, const std::string& value);
  Message& with(const std::string& key, uint64_t value) { return with(key, std::to_string(value)); }

  bool has(const std::string& key) const { return entries_.contains(key); }

  // Both throw ConnectionError for a key that is missing or unfit.
  const std::string& text(const std::string& key) const;
  uint64_t number(const std::string& key) const;

  void write(Socket& socket) const;

  // Sends this, and returns the answer if it has the expected type or is "waiting". Else throws.
  Message exchange(Socket& socket, const char* expected, Clock::time_point deadline,
                   SharedFile* passed = nullptr) const;

 private:
  Message() = default;

  std::map<std::string, std::string> entries_;
};

}  // namespace yonder
