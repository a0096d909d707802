#pragma once

#include <map>
#include <string>
#include <vector>

#include "gateway/gateway.h"
#include "link/wire.h"

namespace yonder {

// What the driver says of the device and never changes, corrected for what Yonder changes.
class DeviceFacts {
 public:
  DeviceFacts() = default;
  DeviceFacts(Reply& description, const DeviceIdentity& identity);

  Result attribute(int attribute, int32_t* value) const;
  uint32_t maxGridSize(int dimension) const;

  // Null if the driver has none.
  const char* errorText(Result result) const;

 private:
  struct Attribute {
    Result result;
    int32_t value;
  };

  std::vector<Attribute> attributes_;
  std::map<Result, std::string> errorTexts_;
};

}  // namespace yonder
