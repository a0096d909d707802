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

int main() {
  unsigned count = 0;
  void* device = nullptr;
  int major = 0;
  int minor = 0;
  Call("nvmlInit_v2");
  Call("nvmlDeviceGetCount_v2", &count);
  Call("nvmlDeviceGetHandleByIndex_v2", 0U, &device);
  Call("nvmlDeviceGetCudaComputeCapability", device, &major, &minor);
  std::cout << count << " GPU, compute capability " << major << "." << minor << std::endl;
  while (std::cin.get() != EOF) {
  }
  Call("nvmlShutdown");
}
