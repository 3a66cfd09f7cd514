#include "base/secrets.h"

#include <algorithm>
#include <cstdlib>
#include <map>

namespace rockpack {

std::string take_secret(const std::string& variable) {
  static std::map<std::string, std::string> taken;
  if (char* value = std::getenv(variable.c_str())) {
    const std::string& copy = taken[variable] = value;
    // /proc/PID/environ shows the memory that the process started with, and unsetenv does not clear that.
    std::fill_n(value, copy.size(), '\0');
    unsetenv(variable.c_str());
  }
  return taken[variable];
}

void take_known_secrets() {
  take_secret(key_variable);
  take_secret(passphrase_variable);
  for (const char* variable : aws_key_variables) take_secret(variable);
}

}  // namespace rockpack
