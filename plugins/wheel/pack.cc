// Writing a wheel: from a plan, or from another wheel under a new version.
#include <algorithm>
#include <utility>

#include "base/text.h"
#include "formats/version.h"
#include "plugins/wheel/wheel.h"

namespace rockpack::wheel {
namespace {

// The SDK, the boundary and the zip writer each copy a list of members, so a long list is packed in parts to
// save memory.
constexpr uint64_t most_members_at_once = 8192;

class Packer {
 public:
  Packer(const sdk::Host& host, std::string dist_info)
      : host_(host), dist_info_(std::move(dist_info)), zip_(host.begin(sdk::ArchiveKind::zip)) {}

  void add(const std::vector<sdk::Member>& members) {
    std::string rows;
    for (const sdk::Member& member : host_.add(zip_, members)) {
      rows +=
          to_record_line({.path = member.path, .digest = member.sha256, .size = host_.size(member.content)});
      if (member.path == dist_info_ + "/METADATA") metadata_ = host_.text(member.content);
    }
    record_.push_back(host_.bytes(rows));
  }

  // RECORD goes last, with the digests from the pass that packed the rest.
  sdk::Artifact finish() {
    record_.push_back(host_.bytes(to_record_line({.path = dist_info_ + "/RECORD"})));
    host_.add(zip_, {{dist_info_ + "/RECORD", host_.join(record_)}});
    return {host_.finish(zip_), std::string(record_heading) + metadata_};
  }

 private:
  const sdk::Host& host_;
  std::string dist_info_;
  rockpack_archive* zip_;
  std::vector<sdk::Content> record_;
  std::string metadata_;
};

std::string restamp_version_file(const sdk::Host& host, const sdk::Member& member,
                                 const sdk::RestampRequest& request, const std::string& old_version) {
  if (host.read(member.content, 0, 4096).find('\0') != std::string::npos) {
    throw sdk::Failure({.message = member.path + " is listed under `version_files:`, but it is not text",
                        .help = "list text files only: a new version leaves native files untouched"});
  }
  const std::string text = host.text(member.content);
  const std::string changed = replace_whole(text, request.old_version, request.version);
  return changed != text ? changed : replace_whole(text, old_version, request.version);
}

}  // namespace

sdk::Artifact write(const sdk::Host& host, const rockpack_plan& plan) {
  Packer packer(host, Scheme(parse_wheel_name(sdk::detail::from(plan.package->file)), "").dist_info);
  for (uint64_t first = 0; first < plan.files.count; first += most_members_at_once) {
    const rockpack_files part{.items = plan.files.items + first,
                              .count = std::min(plan.files.count - first, most_members_at_once)};
    packer.add(sdk::members_of(sdk::detail::each(part)));
  }
  return packer.finish();
}

sdk::Restamped restamp(const sdk::Host& host, const sdk::RestampRequest& request) {
  const WheelFile old = open_wheel(request.archive);
  WheelName name = old.name;
  const std::string old_version = std::exchange(name.version, normalize_version(request.version));
  const Scheme scheme(name, "3");
  std::vector<sdk::Member> members = host.read_zip(request.archive);
  std::erase_if(members, [&](const sdk::Member& member) { return member.path == old.dist_info + "/RECORD"; });

  MailHeaders metadata;
  for (sdk::Member& member : members) {
    if (member.path == old.dist_info + "/METADATA") {
      metadata = MailHeaders(restamp_metadata(host.text(member.content), name.version, request.siblings));
      member.content = host.bytes(metadata.text());
    } else if (member.path == old.dist_info + "/" + std::string(sbom_path)) {
      member.content = host.bytes(restamp_sbom(host.text(member.content), name));
    } else if (matches_any_glob(request.version_files, member.path)) {
      member.content = host.bytes(restamp_version_file(host, member, request, old_version));
    }
    const std::string top = member.path.substr(0, member.path.find('/'));
    if (top == old.dist_info) member.path.replace(0, top.size(), scheme.dist_info);
    if (top == old.data_folder) member.path.replace(0, top.size(), scheme.data);
  }
  Packer packer(host, scheme.dist_info);
  packer.add(members);
  return {describe_package(name, scheme, metadata), packer.finish()};
}

}  // namespace rockpack::wheel
