// The smallest C++ format: a heading, and then every file's bytes.
#include <rockpack/plugin.hpp>

namespace {

using namespace rockpack::sdk;

Package plan(const Host&, const PlanRequest& request) {
  const Payload& payload = request.payload;
  Package package{.name = payload.name, .version = payload.version, .file = payload.name + ".joined"};
  for (const Entry& entry : payload.entries) package.files.push_back(place(entry, entry.path, entry.path));
  return package;
}

Artifact write(const Host& host, const WriteRequest& request) {
  const std::string heading = request.payload.options.text("heading");
  if (heading.find('\n') != std::string::npos) throw std::invalid_argument("a heading is one line");
  std::vector<Content> parts = {host.bytes(heading + "\n")};
  for (const File& file : request.plan.files) parts.push_back(file.content);
  return {host.join(parts)};
}

}  // namespace

ROCKPACK_EXPORT_FORMAT(
    {.name = "joined", .suffixes = {".joined"}, .options = {{"heading"}}, .plan = plan, .write = write})
