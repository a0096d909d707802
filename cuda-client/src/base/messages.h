#pragma once

#include <string>
#include <string_view>

namespace yonder {

// Writes one line to standard error. Control characters, which a peer or a user may have put into
// the text, become spaces.
void say(std::string_view text);

std::string errorText(int errorNumber);

}  // namespace yonder
