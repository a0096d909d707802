#include "memory/boxes.h"

#include "memory/exposure.h"
#include "memory/synchrony.h"
#include "session/waits.h"

namespace yonder {
namespace {

constexpr uint64_t kMaxPitch = INT32_MAX;

// Each row of pinned memory costs a frame. Beyond this many, exposing it is the cheaper.
constexpr uint64_t kMaxRowFrames = 2048;

struct Extent {
  bool isEmpty() const { return width == 0 || height == 0 || depth == 0; }
  uint64_t rows() const { return height * depth; }
  uint64_t bytes() const { return width * rows(); }

  uint64_t width, height, depth;
};

struct Origin {
  uint64_t x, y, z;
};

uint64_t multiplyAdd(uint64_t factor, uint64_t other, uint64_t term) {
  uint64_t result = 0;
  require(!__builtin_mul_overflow(factor, other, &result) &&
          !__builtin_add_overflow(result, term, &result));
  return result;
}

bool fits(uint64_t start, uint64_t length, uint64_t limit) {
  return length <= limit && start <= limit - length;
}

// One side of a copy, checked.
struct Side {
  Side(Call& call, const CopySide& given, const Extent& extent, MemoryAccess access) {
    require(!extent.isEmpty() && given.memoryType >= kMemoryHost &&
            given.memoryType <= kMemoryUnified);
    if (given.memoryType == kMemoryArray) {
      checkArray(call, given, extent);
    } else {
      checkLinear(call.session, given, extent, access);
    }
  }

  bool isArray() const { return wire.memoryType == kMemoryArray; }
  uint64_t offsetOf(const Origin& at) const {
    return (at.z * wire.height + at.y) * wire.pitch + at.x;
  }

  CopySide from(const Origin& at) const {
    CopySide part = wire;
    if (isArray()) {
      part.x += at.x;
      part.y += at.y;
      part.z += at.z;
    } else {
      part.device += offsetOf(at);
    }
    return part;
  }

  // Host memory is used where it lies.
  void share(Call& call, const Stream* stream, bool written) {
    if (!isArray()) wire.device = addressForCopy(call, stream, place, span, written);
  }

  CopySide wire{};
  // An array counts as device memory with no address.
  Place place{0, true, nullptr, 0};
  // From the first byte to the last.
  uint64_t span = 0;

 private:
  void checkArray(Call& call, const CopySide& given, const Extent& extent) {
    ArrayDescription array = describeArray(call, given.array);
    if (uint64_t element = elementBytes(array.format, array.channels)) {
      require(fits(given.x, extent.width, array.width * element) &&
              fits(given.y, extent.height, std::max<uint64_t>(array.height, 1)) &&
              fits(given.z, extent.depth, std::max<uint64_t>(array.depth, 1)));
    }
    Handle number = pointerTo(call.find(given.array, Kind::kArray).id);
    wire = {given.x, given.y, given.z, given.level, kMemoryArray, nullptr, 0, number,
            nullptr, 0,       0};
  }

  void checkLinear(Session& session, const CopySide& given, const Extent& extent,
                   MemoryAccess access) {
    bool oneRow = extent.height == 1 && extent.depth == 1;
    require(oneRow || (given.pitch <= kMaxPitch && fits(given.x, extent.width, given.pitch)));
    require(extent.depth == 1 || fits(given.y, extent.height, given.height));
    wire.memoryType = kMemoryUnified;
    wire.pitch = oneRow ? extent.width : given.pitch;
    wire.height = extent.depth == 1 ? extent.height : given.height;
    uint64_t lastRow = multiplyAdd(extent.depth - 1, wire.height, extent.height - 1);
    span = multiplyAdd(lastRow, wire.pitch, extent.width);

    uint64_t base = given.memoryType == kMemoryHost ? addressOf(given.host) : given.device;
    require(base != 0);
    uint64_t firstRow = multiplyAdd(given.z, given.height, given.y);
    uint64_t address = multiplyAdd(firstRow, given.pitch, multiplyAdd(1, base, given.x));
    place = Place::of(session, address, span, access);
    require(given.memoryType != kMemoryDevice || !place.isPageable());
    wire.device = place.address;
  }
};

template <class Visitor>
void forEachRow(const Extent& extent, const Origin& origin, Visitor visit) {
  for (uint64_t z = 0; z < extent.depth; z++) {
    for (uint64_t y = 0; y < extent.height; y++)
      visit(Origin{origin.x, origin.y + y, origin.z + z});
  }
}

// In boxes that each fit a staging buffer: whole slices, whole rows, or parts of a row.
template <class Visitor>
void forEachPiece(const Extent& whole, Visitor visit) {
  Extent step{std::min(whole.width, kChunkBytes), 1, 1};
  if (step.width == whole.width) step.height = std::min(whole.height, kChunkBytes / step.width);
  if (step.width == whole.width && step.height == whole.height) {
    step.depth = kChunkBytes / step.bytes();
  }
  for (uint64_t z = 0; z < whole.depth; z += step.depth) {
    for (uint64_t y = 0; y < whole.height; y += step.height) {
      for (uint64_t x = 0; x < whole.width; x += step.width) {
        visit(Origin{x, y, z},
              Extent{std::min(step.width, whole.width - x), std::min(step.height, whole.height - y),
                     std::min(step.depth, whole.depth - z)});
      }
    }
  }
}

class BoxCopy {
 public:
  BoxCopy(Call& call, const Copy3D& given)
      : call_(call),
        extent_{given.width, given.height, given.depth},
        from_(call, given.source, extent_, kAccessRead),
        to_(call, given.destination, extent_, kAccessReadWrite) {}

  const Place& source() const { return from_.place; }

  Copy3D forNode() {
    from_.share(call_, nullptr, false);
    to_.share(call_, nullptr, true);
    return wire();
  }

  void run(Stream& stream, Timing timing) {
    Session& session = call_.session;
    if (isContiguous(from_) && isContiguous(to_)) {
      return transfer(call_, stream, to_.place, from_.place, extent_.bytes(), timing);
    }
    if (timing == Timing::kSynchronous) awaitOtherContexts(call_, to_.place, from_.place);
    bool waits = timing == Timing::kSynchronous &&
                 (makesCallWait(session, to_.place) || makesCallWait(session, from_.place));
    if (waits && stream.capture) fail(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    if (isCopiedOnHost(stream, to_.place, from_.place, timing)) return copyOnHost(stream);

    if (!stream.capture && from_.place.isPageable()) {
      upload(stream);
    } else if (!stream.capture && to_.place.isPageable()) {
      download(stream);
    } else {
      copyInPlace(stream);
    }
    if (waits) awaitStream(call_, stream);
    blockIfAsked(call_, stream);
  }

 private:
  Copy3D wire() const {
    return {from_.wire, to_.wire, extent_.width, extent_.height, extent_.depth};
  }

  bool isContiguous(const Side& side) const {
    return !side.isArray() && side.span == extent_.bytes();
  }

  static char* hostAt(const Side& side, const Origin& at) {
    return pointerTo(side.place.host + side.offsetOf(at));
  }

  // Only the driver knows all that an array allows, so it must accept such a copy first.
  template <class Frame>
  void send(const Frame& frame, bool isFirst = true) {
    if (isFirst && (from_.isArray() || to_.isArray())) {
      call_.await(frame);
    } else {
      call_.append(frame);
    }
  }

  void copyOnHost(Stream& stream) {
    awaitStream(call_, stream);
    forEachRow(extent_, {}, [&](const Origin& row) {
      std::memmove(hostAt(to_, row), hostAt(from_, row), extent_.width);
    });
  }

  void upload(Stream& stream) {
    makeRoomToStage(call_, stream, extent_.bytes());
    to_.share(call_, &stream, true);
    uint32_t id = stream.id;
    std::string packed;
    forEachPiece(extent_, [&](const Origin& origin, const Extent& piece) {
      bool isFirst = packed.empty();
      packed.clear();
      forEachRow(piece, origin,
                 [&](const Origin& row) { packed.append(hostAt(from_, row), piece.width); });
      shareWithData(call_, Bytes::ofAll(packed));
      Copy3D box{{}, to_.from(origin), piece.width, piece.height, piece.depth};
      send(frames::yoUploadBox{id, Bytes::of(box), Bytes::ofAll(packed)}, isFirst);
    });
  }

  void download(Stream& stream) {
    Session& session = call_.session;
    makeRoomToStage(call_, stream, extent_.bytes());
    auto packed = std::make_unique_for_overwrite<char[]>(extent_.bytes());
    std::vector<uint64_t> deliveries;
    char* next = packed.get();
    try {
      forEachPiece(extent_, [&](const Origin& origin, const Extent& piece) {
        deliveries.push_back(session.link.nextSequence());
        session.host.expectDelivery(deliveries.back(), addressOf(next), piece.bytes());
        next += piece.bytes();
        Copy3D box{from_.from(origin), {}, piece.width, piece.height, piece.depth};
        send(frames::yoDownloadBox{stream.id, Bytes::of(box)}, deliveries.size() == 1);
      });
      awaitStream(call_, stream);
    } catch (...) {
      for (uint64_t sequence : deliveries) session.host.cancelDeliveries(sequence, sequence + 1);
      throw;
    }
    next = packed.get();
    forEachRow(extent_, {}, [&](const Origin& row) {
      std::memcpy(hostAt(to_, row), next, extent_.width);
      next += extent_.width;
    });
  }

  // Whether only this side's own rows need travel.
  bool goesByRows(const Stream& stream, const Side& side, const Side& other) const {
    return !stream.capture && other.place.isDevice && side.place.pinned != nullptr &&
           side.place.pinned->travelsWithCopies() &&
           (isContiguous(side) || extent_.rows() <= kMaxRowFrames);
  }

  template <class Visitor>
  void forEachRun(const Side& side, Visitor visit) const {
    if (isContiguous(side)) return visit(side.place, side.span);
    forEachRow(extent_, {},
               [&](const Origin& row) { visit(side.place + side.offsetOf(row), extent_.width); });
  }

  void copyInPlace(Stream& stream) {
    bool fills = goesByRows(stream, from_, to_);
    bool mayChange = fills && mayStillChange(call_.session, stream, from_.place, from_.span);
    // Fetching costs a round trip for each row.
    if (fills && (!mayChange || isContiguous(from_))) {
      forEachRun(from_, [&](const Place& run, uint64_t size) {
        fillMirror(call_, stream, run, size, mayChange);
      });
    } else {
      from_.share(call_, &stream, false);
    }
    bool delivers = goesByRows(stream, to_, from_);
    if (!delivers) to_.share(call_, &stream, true);
    Copy3D box = wire();
    send(frames::yoCopyBox{stream.id, Bytes::of(box)});
    if (!delivers) return;
    forEachRun(to_,
               [&](const Place& run, uint64_t size) { deliverMirror(call_, stream, run, size); });
  }

  Call& call_;
  Extent extent_;
  Side from_;
  Side to_;
};

CopySide sideAsGiven(Session& session, CopySide side) {
  if (side.memoryType == kMemoryArray) {
    side.array = session.objects.handleOf(addressOf(side.array));
  } else if (Pinned* pinned = session.host.find(side.device); pinned != nullptr) {
    side.device = pinned->host + pinned->offsetOf(side.device);
    side.memoryType = pinned->isManaged() ? kMemoryUnified : kMemoryHost;
    if (!pinned->isManaged()) side.host = pointerTo(std::exchange(side.device, 0));
  } else {
    side.memoryType = kMemoryDevice;
  }
  return side;
}

}  // namespace

void transferBox(Call& call, Stream& stream, const Copy3D& given, Timing timing) {
  if (Extent{given.width, given.height, given.depth}.isEmpty()) return;
  BoxCopy(call, given).run(stream, timing);
}

Place checkBox(Call& call, const Copy3D& given) { return BoxCopy(call, given).source(); }

Copy3D describeCopyNode(Call& call, const Copy3D& given) { return BoxCopy(call, given).forNode(); }

Copy3D copyAsGiven(Session& session, const Copy3D& wire) {
  return {sideAsGiven(session, wire.source), sideAsGiven(session, wire.destination), wire.width,
          wire.height, wire.depth};
}

ArrayDescription describeArray(Call& call, Handle array) {
  uint32_t id = call.find(array, Kind::kArray).id;
  ArrayDescription description{};
  readStructure(call.ask(id, frames::cuArray3DGetDescriptor_v2{id}), 0, &description,
                sizeof description);
  return description;
}

uint64_t elementBytes(uint32_t format, uint32_t channels) {
  constexpr uint32_t kFirstNormalized = 0xc0;
  constexpr uint64_t kNormalizedBytes[] = {1, 2, 4, 2, 4, 8, 1, 2, 4, 2, 4, 8};
  switch (format) {
    case 0x01:  // 8-bit integers
    case 0x08:
      return channels;
    case 0x02:  // 16-bit integers, and half precision
    case 0x09:
    case 0x10:
      return 2 * channels;
    case 0x03:  // 32-bit integers, and single precision
    case 0x0a:
    case 0x20:
      return 4 * channels;
    case 0x50:  // 10, 10, 10 and 2 bits
      return 4;
    default:
      return format - kFirstNormalized < std::size(kNormalizedBytes)
                 ? kNormalizedBytes[format - kFirstNormalized]
                 : 0;
  }
}

}  // namespace yonder
