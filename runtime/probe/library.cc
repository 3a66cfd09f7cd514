#include "runtime/probe/library.h"

#include <cctype>
#include <fstream>
#include <sstream>

namespace rockpack::probe {

Library::Library(const std::string& path, int mode) : handle_(dlopen(path.c_str(), mode)) {
  if (handle_ == nullptr) throw std::runtime_error(dlerror());
}

void* Library::address(const char* function) const {
  void* found = dlsym(handle_, function);
  if (found == nullptr) throw Unfit(dlerror());
  return found;
}

void Library::fail(const char* function, int status) const {
  const char* name = nullptr;
  // Each library numbers its errors in its own way, so hipGetErrorName is used only for HIP's own functions,
  // and not for those of hiprtc or hipBLASLt.
  const bool is_hips = std::string_view(function).starts_with("hip") && std::isupper(function[3]);
  if (is_hips && has("hipGetErrorName")) name = call<const char*>("hipGetErrorName", status);
  if (has("cuGetErrorName")) call("cuGetErrorName", status, &name);
  throw std::runtime_error(std::string(function) + " returned " + std::to_string(status) +
                           (name == nullptr ? "" : std::string(" (") + name + ")"));
}

std::vector<std::string> mapped_files() {
  std::vector<std::string> files;
  std::ifstream maps("/proc/self/maps");
  // "7f…-7f… r-xp OFFSET DEVICE INODE PATH"
  for (std::string line; std::getline(maps, line);) {
    const size_t path = line.find('/');
    if (path != line.npos && line.at(line.find(' ') + 3) == 'x') files.push_back(line.substr(path));
  }
  return files;
}

std::string read_whole_file(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path);
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return std::move(bytes).str();
}

Pairs read_pairs(const std::string& path) {
  Pairs pairs;
  std::istringstream text(read_whole_file(path));
  for (std::string verb, subject; std::getline(text, verb, '\0') && std::getline(text, subject, '\0');)
    pairs.emplace_back(verb, subject);
  return pairs;
}

}  // namespace rockpack::probe
