// What most of libcuda's sources include. build.sh compiles it once.

#include <algorithm>
#include <span>
#include <thread>

#include "driver_api.h"
#include "session/call.h"
#include "session/waits.h"
