// The services by which a plugin reports, hands over its results and works with content.
#include "core/plugin/call.h"

#include <fmt/core.h>

#include "base/digest.h"
#include "base/own_version.h"
#include "base/text.h"
#include "rpath/symbols.h"

void rockpack_call::fail(std::exception_ptr failure) {
  const std::scoped_lock lock(mutex_);
  if (!failure_) failure_ = std::move(failure);
}

bool rockpack_call::failed() const {
  const std::scoped_lock lock(mutex_);
  return failure_ != nullptr;
}

void rockpack_call::throw_if_failed() const {
  if (failed()) std::rethrow_exception(failure_);
}

void rockpack_call::misuse(const std::string& what) const {
  throw rockpack::Error({.message = subject + " " + what,
                         .help = "this is a fault in " + (origin.empty() ? "rockpack" : origin)});
}

namespace rockpack::boundary {
namespace {

Diagnostic diagnostic_from(const rockpack_call& call, const rockpack_diagnostic* given) {
  const rockpack_diagnostic c = widened(given);
  Diagnostic diagnostic{.message = c.message.size ? from(c.message) : call.subject + " failed",
                        .notes = from(c.notes),
                        .help = from(c.help),
                        .severity = c.severity == ROCKPACK_WARNING ? Severity::warning : Severity::error};
  if (!call.origin.empty()) diagnostic.notes.push_back(fmt::format("from {}, {}", call.subject, call.origin));
  return diagnostic;
}

void fail(rockpack_call& call, const rockpack_diagnostic* given) {
  Diagnostic diagnostic = diagnostic_from(call, given);
  diagnostic.severity = Severity::error;
  throw Error(std::move(diagnostic));
}

void report(rockpack_call& call, const rockpack_diagnostic* given) {
  Diagnostic diagnostic = diagnostic_from(call, given);
  if (!call.collects_reports && diagnostic.severity == Severity::error) throw Error(std::move(diagnostic));
  call.reports.push_back(std::move(diagnostic));
}

void set_package(rockpack_call& call, const rockpack_package* package) {
  call.package = package_from(widened(package));
}

void add_file(rockpack_call& call, const rockpack_file* given) {
  const rockpack_file c = widened(given);
  PackageFile file = file_from(c);
  if (call.variant && c.entry != ROCKPACK_NO_INDEX) {
    const Variant& variant = *call.variant;
    if (c.entry >= variant.files(call.planned).size())
      call.misuse(fmt::format("takes {} from entry {}, which the payload lacks", file.archive_path, c.entry));
    const FileId id = variant.files(call.planned)[c.entry];
    const bool own_content = !c.content || c.content == handle_of(variant.content(id));
    const bool is_itself = own_content && !c.stub_for && file.link_target.empty();
    // Files that need a library are led to it by its id, so that id must stand for one file only. A stub, a
    // symlink or a changed copy that names an ELF file's entry therefore does not get it.
    if (is_itself || !variant.graph()[id].elf) file.staged = id;
    if (is_itself) {
      file.content = variant.content(id);
      file.elf = variant.graph()[id].elf;
      file.device_code = variant.device_code(id);
      file.uses = variant.uses(id);
    }
  }
  if (c.stub_for) call.stubs[call.files.size()] = from(widened(c.stub_for));
  call.files.push_back(std::move(file));
}

void set_artifact(rockpack_call& call, const rockpack_content* content, rockpack_string index_record) {
  call.artifact = content ? &content_of(content) : nullptr;
  call.index_record = from(index_record);
}

const rockpack_content* content_of_bytes(rockpack_call& call, rockpack_string bytes) {
  // Content has to last until the plugin returns, however much of it the plugin makes. So while an archive is
  // being written, large pieces go to a temporary file.
  constexpr uint64_t least_spooled_size = uint64_t{1} << 19;
  if (call.settings && bytes.size >= least_spooled_size)
    return call.keep(call.spool.add({bytes.data, bytes.size}));
  return call.keep(Content::of_bytes(from(bytes)));
}

const rockpack_content* content_slice(rockpack_call& call, const rockpack_content* content, uint64_t offset,
                                      uint64_t size) {
  return call.keep(content_of(content).slice(offset, size));
}

const rockpack_content* content_join(rockpack_call& call, const rockpack_content* first,
                                     const rockpack_content* second) {
  Content whole = content_of(first);
  whole.append(content_of(second));
  return call.keep(std::move(whole));
}

uint32_t content_read(rockpack_call&, const rockpack_content* content, uint64_t offset, char* out,
                      uint64_t size) {
  content_of(content).read(offset, std::span(out, size));
  return 1;
}

rockpack_string content_digest(rockpack_call& call, const rockpack_content* handle, uint32_t kind) {
  if (kind > ROCKPACK_MD5) call.misuse(fmt::format("asks for the unknown digest {}", kind));
  const Content& content = content_of(handle);
  // The digest of a zip that this call packed may be known already.
  for (const OpenArchive& archive : call.archives) {
    const std::string& known = kind == ROCKPACK_MD5 ? archive.digests.md5 : archive.digests.sha256;
    if (!known.empty() && &*archive.finished == &content) return view(known);
  }
  return view(call.arena.keep(kind == ROCKPACK_MD5 ? md5(content) : sha256(content)));
}

const rockpack_symbols* list_imports(rockpack_call& call, const rockpack_content* elf, rockpack_string name) {
  const auto& symbols = call.arena.keep(read_imports(content_of(elf), from(name)));
  return &call.arena.keep(call.arena.list<rockpack_symbols>(symbols, [](const DynamicSymbol& symbol) {
    return rockpack_symbol{.size = sizeof(rockpack_symbol),
                           .weak = symbol.weak,
                           .name = view(symbol.name),
                           .version = view(symbol.version),
                           .library = view(symbol.library)};
  }));
}

uint32_t update_page(rockpack_call& call, const rockpack_page* given) {
  const rockpack_page page = widened(given);
  const std::string key = from(page.key);
  if (!call.update_page || !page.merge) call.misuse("updates a page outside `index`, or with no `merge`");
  if (!is_contained_path(key)) call.misuse(fmt::format("writes the page {}, outside the channel", key));
  const auto merge = [&](const std::optional<std::string>& old_page) {
    const Content old_content = Content::of_bytes(old_page.value_or(""));
    const rockpack_content* merged = page.merge(page.user, old_page ? handle_of(old_content) : nullptr);
    call.throw_if_failed();
    if (!merged) call.misuse("gives no content for the page " + key);
    return content_of(merged).text();
  };
  (*call.update_page)({.key = key, .content_type = from(page.content_type), .merge = merge});
  return 1;
}

rockpack_host make_services() {
  static const std::string own_version(rockpack_version());
  rockpack_host table{
      .size = sizeof(rockpack_host),
      .version = view(own_version),
      .fail = guarded<fail>,
      .failed = [](rockpack_call* call) -> uint32_t { return call->failed(); },
      .report = guarded<report>,
      .set_package = guarded<set_package>,
      .add_file = guarded<add_file>,
      .set_artifact = guarded<set_artifact>,
      .content_of_bytes = guarded<content_of_bytes>,
      .content_slice = guarded<content_slice>,
      .content_join = guarded<content_join>,
      .content_size = [](const rockpack_content* content) { return content_of(content).size(); },
      .content_read = guarded<content_read>,
      .content_digest = guarded<content_digest>,
      .read_imports = guarded<list_imports>,
      .update_page = guarded<update_page>};
  add_archive_services(table);
  return table;
}

}  // namespace

const rockpack_host* services() {
  static const rockpack_host table = make_services();
  return &table;
}

}  // namespace rockpack::boundary
