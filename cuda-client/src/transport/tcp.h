#pragma once

#include "transport/transports.h"

namespace yonder {

// How many streams bulk bytes may take: YONDER_STREAMS, or what the cores allow. Throws Refusal.
int tcpStreams();

class SocketConnection final : public Connection {
 public:
  explicit SocketConnection(Socket socket) : socket_(std::move(socket)) {}

  std::string description() const override { return "tcp"; }
  size_t readSome(void* buffer, size_t size) override { return socket_.readSome(buffer, size); }
  bool awaitReadable(Clock::time_point until) override { return socket_.awaitReadable(until); }
  void write(Bytes first, Bytes payload) override { socket_.writeAll(first, payload); }
  int descriptor() const override { return socket_.descriptor(); }
  void shutDown() override { socket_.shutDown(); }
  void closeInChild() override { socket_.close(); }

 private:
  Socket socket_;
};

// The socket that the lane attached by, and on a direct first lane further streams for bulk bytes.
class TcpOffer final : public Offer {
 public:
  TcpOffer(const Route& route, Message& attach);

  std::unique_ptr<Connection> take(Socket socket, const Message& attached) override;

 private:
  Endpoint node_;
  Message attach_;
  int streams_;
};

}  // namespace yonder
