// Prints what NVML says of the first GPU, then keeps NVML open until its input ends.

#include <dlfcn.h>

#include <cstdlib>
#include <iostream>

// Frameworks load NVML by name, and so does this.
template <class... Arguments>
static void Call(const char* name, Arguments... arguments) {
  static void* library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
  auto* function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
  int result = function != nullptr ? function(arguments...) : -1;
  if (result == 0) return;
  std::cout << name << " failed with " << result << std::endl;
  std::exit(1);
}

// nvmlFieldValue_t.
struct Field {
  unsigned id;
  unsigned scope = 0;
  long long timestamp = 0;
  long long latency = 0;
  int type = -1;
  int result = -1;
  unsigned long long value = 99;
};

int main() {
  unsigned count = 0;
  void* device = nullptr;
  int major = 0;
  int minor = 0;
  Call("nvmlInit_v2");
  Call("nvmlDeviceGetCount_v2", &count);
  Call("nvmlDeviceGetHandleByIndex_v2", 0U, &device);
  Call("nvmlDeviceGetCudaComputeCapability", device, &major, &minor);
  unsigned mig = 99;
  unsigned pendingMig = 99;
  Field fields[] = {{.id = 91}, {.id = 90}};  // How many NVLinks there are, and their speed.
  Call("nvmlDeviceGetMigMode", device, &mig, &pendingMig);
  Call("nvmlDeviceGetFieldValues", device, 2, fields);
  std::cout << count << " GPU, compute capability " << major << "." << minor << ", MIG " << mig
            << ", " << fields[0].value << " links, results " << fields[0].result << " "
            << fields[1].result << std::endl;
  while (std::cin.get() != EOF) {
  }
  Call("nvmlShutdown");
}
