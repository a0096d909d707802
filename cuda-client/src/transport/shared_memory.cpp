#include "transport/shared_memory.h"

#include <sys/random.h>

#include <cerrno>
#include <optional>

#include "base/messages.h"
#include "gateway/settings.h"

namespace yonder {
namespace {

constexpr int kBacklog = 64;

std::string randomDigits() {
  unsigned char bytes[16];
  if (getrandom(bytes, sizeof bytes, 0) < 0) throw ConnectionError(errorText(errno));
  std::string digits;
  for (unsigned char byte : bytes) {
    digits += "0123456789abcdef"[byte >> 4];
    digits += "0123456789abcdef"[byte & 15];
  }
  return digits;
}

Socket listenFor(const Route& route, Message& attach) {
  if (route.relayed) throw ConnectionError("the node can only be reached through the gateway");
  std::string name = randomDigits();
  attach.with("shm.machine", bootId()).with("shm.socket", name);
  return Socket::listenLocally("yonder-lane-" + name, kBacklog);
}

// What a stranger left counts for nothing, and is not waited for.
std::optional<Message> readRing(Socket& socket, const std::string& key, SharedFile& file) {
  try {
    Message message = Message::read(socket, Clock::now(), &file);
    return message.text("key") == key ? std::optional(message) : std::nullopt;
  } catch (const ConnectionError&) {
    return std::nullopt;
  }
}

}  // namespace

size_t SharedMemoryConnection::readSome(void* buffer, size_t capacity) {
  return inbound_->readSome(static_cast<char*>(buffer), capacity);
}

bool SharedMemoryConnection::awaitReadable(Clock::time_point deadline) {
  return !watch() || inbound_->bell().awaitReadable(deadline);
}

void SharedMemoryConnection::write(Bytes first, Bytes payload) {
  outbound_->put(first);
  outbound_->put(payload);
  outbound_->publish();
}

void SharedMemoryConnection::shutDown() {
  inbound_->shutDown();
  outbound_->shutDown();
}

void SharedMemoryConnection::closeInChild() {
  inbound_->bell().close();
  outbound_->bell().close();
}

SharedMemoryOffer::SharedMemoryOffer(const Route& route, Message& attach)
    : listener_(listenFor(route, attach)), key_(randomDigits()) {
  attach.with("shm.key", key_);
}

std::unique_ptr<Connection> SharedMemoryOffer::take(Socket, const Message&) {
  std::unique_ptr<SharedRing> inbound;
  std::unique_ptr<SharedRing> outbound;
  for (int tries = 0; tries <= kBacklog; tries++) {
    Socket bell = listener_.acceptWaiting();
    SharedFile file;
    if (std::optional<Message> ring = readRing(bell, key_, file)) {
      (ring->text("to") == "client" ? inbound : outbound) =
          std::make_unique<SharedRing>(file, std::move(bell));
    }
    if (inbound && outbound) {
      return std::make_unique<SharedMemoryConnection>(std::move(inbound), std::move(outbound));
    }
  }
  throw ConnectionError("it chose shared memory, but left no rings");
}

}  // namespace yonder
