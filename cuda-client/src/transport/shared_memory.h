#pragma once

#include "transport/shared_ring.h"
#include "transport/transports.h"

namespace yonder {

// Two rings in memory that the worker shares.
class SharedMemoryConnection final : public Connection {
 public:
  SharedMemoryConnection(std::unique_ptr<SharedRing> inbound, std::unique_ptr<SharedRing> outbound)
      : inbound_(std::move(inbound)), outbound_(std::move(outbound)) {}

  std::string description() const override { return "shm"; }
  bool sharesMemory() const override { return true; }
  size_t readSome(void* buffer, size_t capacity) override;
  bool awaitReadable(Clock::time_point deadline) override;
  void write(Bytes first, Bytes payload) override;
  int descriptor() const override { return inbound_->bell().descriptor(); }
  bool watch() override { return inbound_->watch(); }
  void unwatch() override { inbound_->unwatch(); }
  void shutDown() override;
  void closeInChild() override;

 private:
  std::unique_ptr<SharedRing> inbound_;
  std::unique_ptr<SharedRing> outbound_;
};

// Listens on an abstract Unix socket, where a worker on this machine leaves the rings before it
// answers. Anyone on the machine can connect there, so a ring must come with the attach's key.
class SharedMemoryOffer final : public Offer {
 public:
  SharedMemoryOffer(const Route& route, Message& attach);

  std::unique_ptr<Connection> take(Socket socket, const Message& attached) override;

 private:
  Socket listener_;
  std::string key_;
};

}  // namespace yonder
