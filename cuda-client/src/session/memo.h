#pragma once

#include <map>
#include <string>
#include <unordered_map>

#include "link/wire.h"

namespace yonder {

// What the driver has said about one object, so that it is asked only once. An answer holds for the
// settings that the object had when it was given, and counts again when they return.
class Memo {
 public:
  // A key is a frame's bytes, with the settings' number in place of the sequence number.
  template <class Frame>
  static void makeKey(std::string& key, const Frame& frame, uint64_t state) {
    key.resize(encodedSize(frame));
    encode(frame, key.data(), key.size(), 0, state);
  }

  uint64_t state() const { return state_; }

  const Reply* find(const std::string& key) const {
    auto answer = answers_.find(key);
    return answer == answers_.end() ? nullptr : &answer->second;
  }

  // Most calls repeat the last, and comparing costs less than hashing.
  bool has(const std::string& key) {
    if (key == lastFound_) return true;
    if (!answers_.contains(key)) return false;
    lastFound_ = key;
    return true;
  }

  void remember(const std::string& key, const Reply& reply) {
    if (answers_.size() >= kLimit) answers_.clear();
    answers_.emplace(key, reply);
  }

  bool isSet(const std::string& setting, uint64_t value) const {
    auto current = settings_.find(setting);
    return current != settings_.end() && current->second == value;
  }

  void set(const std::string& setting, uint64_t value) {
    settings_[setting] = value;
    if (states_.size() >= kLimit) states_.clear();
    state_ = states_.try_emplace(settings_, ++lastState_).first->second;
  }

  // The handles that were looked up in the object. They hold whatever its settings.
  std::unordered_map<std::string, uint32_t> found;

 private:
  using Settings = std::map<std::string, uint64_t>;

  static constexpr size_t kLimit = 16384;

  std::unordered_map<std::string, Reply> answers_;
  std::string lastFound_;
  Settings settings_;
  std::map<Settings, uint64_t> states_;
  uint64_t state_ = 0;
  uint64_t lastState_ = 0;
};

}  // namespace yonder
