#include "link/send_ring.h"

#include <thread>

#include "connection.h"
#include "property.h"

namespace yonder {
namespace {

using namespace std::literals;

// A producer, the sender and the acknowledging reader each have a thread, as they do in a client.
PROPERTY(bytesArriveOnceAndInOrderWhoeverSendsThem, 10) {
  test::Connection connection;
  Lane lane = connection.nearLane();
  SendRing ring(lane);
  std::string stream = chance.bytes(200000);
  std::string arrived(stream.size(), '\0');
  std::jthread sender([&] { test::thrownBy<ConnectionError>([&] { ring.drainForever(); }); });
  std::jthread reader([&] {
    constexpr size_t kStep = 100;
    for (size_t got = 0; got < arrived.size(); got += kStep) {
      connection.far.readAll(&arrived[got], kStep, Clock::now() + 1min);
      // Like a worker's, an acknowledgement never overtakes the record of what was sent.
      ring.acknowledge(std::min<uint64_t>(got + kStep, ring.sent()));
    }
  });

  for (std::string_view rest = stream; !rest.empty();) {
    std::string_view frame = rest.substr(0, 1 + chance.size(4000));
    frame.copy(ring.claim(frame.size()), frame.size());
    rest.remove_prefix(frame.size());
    if (chance.below(4) == 0) {
      ring.publish();
      ring.flush();
    } else {
      ring.publishToSender();
    }
    if (chance.below(16) == 0) std::this_thread::sleep_for(1ms);
  }
  ring.publishToSender();
  reader.join();

  lane.shutDown();
  *ring.claim(1) = 0;
  ring.publishToSender();
  sender.join();
  EXPECT(arrived == stream);
}

// Sends what the ring has from a position on, over a new connection.
std::string resent(SendRing& ring, uint64_t position) {
  test::Connection connection;
  ring.resume(std::make_unique<SocketConnection>(std::move(connection.near)), position);
  std::jthread sender([&] { ring.flush(); });
  std::string arrived(ring.head() - position, '\0');
  connection.far.readAll(arrived.data(), arrived.size(), Clock::now() + 1min);
  return arrived;
}

PROPERTY(payloadsKeepTheirPlacesFromAnyPositionAndOutliveARecall, 5) {
  test::Connection connection;
  Lane lane = connection.nearLane();
  SendRing ring(lane);
  std::string stream = chance.bytes(2 << 20);
  std::string source = stream;
  for (Bytes rest = Bytes::ofAll(source); rest.size > 0;) {
    Bytes part = rest.first(1 + chance.below(2 * kBulkBytes));
    ring.claim(part.size);
    ring.putPayload(ring.head() - part.size, part,
                    chance.below(3) == 0 ? Source::kCopied : Source::kLent);
    rest = rest.after(part.size);
  }
  ring.publish();
  uint64_t position = chance.below(stream.size());
  EXPECT(resent(ring, position) == stream.substr(position));

  ring.recall(0, ring.head());
  source.assign(source.size(), '\0');
  EXPECT(resent(ring, 0) == stream);
}

}  // namespace
}  // namespace yonder
