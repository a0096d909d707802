// A file that a call names is the client's. The worker never sees a path.
#pragma once

#include <string>
#include <string_view>

namespace yonder {

// Fails with CUDA_ERROR_FILE_NOT_FOUND.
std::string readFile(const char* path);

// Fails with CUDA_ERROR_OPERATING_SYSTEM.
void writeFile(const char* path, std::string_view bytes);

}  // namespace yonder
