#include "link/notice_reader.h"

#include <algorithm>

namespace yonder {

std::optional<NoticeHeader> NoticeReader::next() {
  if (!hasBuffered()) {
    std::memmove(buffer_.data(), buffer_.data() + start_, end_ - start_);
    end_ -= std::exchange(start_, 0);
    end_ += lane_->readSome(buffer_.data() + end_, buffer_.size() - end_);
    if (!hasBuffered()) return std::nullopt;
  }
  auto header = load<NoticeHeader>(buffer_.data(), start_);
  start_ += sizeof header;
  if (header.length > kMaxPayloadBytes) {
    throw ProtocolError("it sent a notice of " + std::to_string(header.length) + " bytes");
  }
  received_ += sizeof header + header.length;
  noticeEnd_ = taken_ + sizeof header + header.length;
  bodyLeft_ = header.length;
  if (bodyLeft_ == 0) taken_ = noticeEnd_;
  return header;
}

void NoticeReader::readBody(void* target, size_t size) {
  size_t buffered = std::min(size, end_ - start_);
  std::memcpy(target, buffer_.data() + start_, buffered);
  start_ += buffered;
  lane_->readAll(static_cast<char*>(target) + buffered, size - buffered);
  bodyLeft_ -= size;
  if (bodyLeft_ == 0) taken_ = noticeEnd_;
}

std::string NoticeReader::readBody(const NoticeHeader& header) {
  std::string body(header.length, '\0');
  readBody(body.data(), body.size());
  return body;
}

}  // namespace yonder
