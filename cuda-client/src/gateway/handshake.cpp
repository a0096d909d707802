#include "gateway/handshake.h"

#include <charconv>

namespace yonder {
namespace {

constexpr std::string_view kMagic = "YNDR";
constexpr uint32_t kMaxBodyBytes = 65536;

}  // namespace

Message Message::read(Socket& socket, Clock::time_point deadline, SharedFile* passed) {
  char header[8];
  socket.readAll(header, sizeof header, deadline, passed);
  auto size = load<uint32_t>(header, 4);
  if (std::string_view(header, 4) != kMagic || size > kMaxBodyBytes) {
    throw ConnectionError("what answered there does not speak Yonder's protocol");
  }
  std::string body(size, '\0');
  socket.readAll(body.data(), size, deadline);
  Message message;
  for (size_t start = 0; start < body.size();) {
    size_t end = body.find('\0', start);
    size_t equals = body.find('=', start);
    if (end == std::string::npos || equals > end) throw ConnectionError("its answer is malformed");
    message.with(body.substr(start, equals - start), body.substr(equals + 1, end - equals - 1));
    start = end + 1;
  }
  return message;
}

Message& Message::with(const std::string& key, const std::string& value) {
  entries_[key] = value;
  return *this;
}

const std::string& Message::text(const std::string& key) const {
  auto entry = entries_.find(key);
  if (entry == entries_.end()) throw ConnectionError("its answer has no " + key);
  return entry->second;
}

uint64_t Message::number(const std::string& key) const {
  const std::string& digits = text(key);
  uint64_t value = 0;
  auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error != std::errc{} || end != digits.data() + digits.size()) {
    throw ConnectionError("its answer's " + key + " is not a number");
  }
  return value;
}

void Message::write(Socket& socket) const {
  std::string body;
  for (const auto& [key, value] : entries_) body.append(key).append("=").append(value) += '\0';
  if (body.size() > kMaxBodyBytes) throw Refusal("the YONDER_ variables are over 64 KiB together");
  auto size = static_cast<uint32_t>(body.size());
  std::string bytes(kMagic);
  socket.writeAll(Bytes::ofAll(bytes.append(reinterpret_cast<char*>(&size), sizeof size) += body));
}

Message Message::exchange(Socket& socket, const char* expected, Clock::time_point deadline,
                          SharedFile* passed) const {
  write(socket);
  Message answer = read(socket, deadline, passed);
  if (answer.text("type") == "refused") {
    throw Refusal(answer.text("reason"),
                  answer.has("code") && answer.text("code") == "unavailable");
  }
  bool mayWait = text("type") == "recover" || text("type") == "hello";
  if (answer.text("type") != expected && !(answer.text("type") == "waiting" && mayWait)) {
    throw ConnectionError("it answered with " + answer.text("type") + " instead of " + expected);
  }
  return answer;
}

}  // namespace yonder
