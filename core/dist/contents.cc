#include "core/dist/contents.h"

#include <tuple>

#include "base/digest.h"
#include "base/parallel.h"
#include "base/text.h"
#include "core/dist/stored_json.h"
#include "formats/cache_folder.h"
#include "formats/json.h"

namespace rockpack {
namespace {

// A smaller archive is unpacked about as fast as its note is found.
constexpr uint64_t least_noted_size = uint64_t{1} << 20;

// Installing writes the prefix into some text files, and the prefix is a new temporary folder each time. It
// is removed before hashing, so that two installations of one file get the same digest.
std::string portable_digest(const PackageFile& file, const fs::path& prefix) {
  constexpr uint64_t largest_text = 16 << 20;
  if (!file.link_target.empty()) return "-> " + file.link_target;
  if (file.elf || prefix.empty() || file.content.size() > largest_text || file.device_code)
    return sha256(file.content);
  return sha256(replace_all(file.content.text(), prefix.string(), ""));
}

// These list the members that a note stores. A structured binding must name every member of its type, so
// adding a member breaks the build here until it is handled.
auto members_of(VersionNeed& need) {
  auto& [a, b] = need;
  return std::tie(a, b);
}
auto members_of(ElfInfo& elf) {
  auto& [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u] = elf;
  return std::tie(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u);
}
auto members_of(DeviceCode::Part& part) {
  auto& [a, b] = part;
  return std::tie(a, b);
}
auto members_of(DeviceCode& code) {
  auto& [a, b, c, d, e, f, g, h, i, j, k, l, m, n] = code;
  return std::tie(a, b, c, d, e, f, g, h, i, j, k, l, m, n);
}
auto members_of(Platform& platform) {
  auto& [a, b, c, d, version] = platform;
  auto& [e, f] = version;
  return std::tie(a, b, c, d, e, f);
}
auto members_of(PythonAbi& python) {
  auto& [a, b, c, d, e, f] = python;
  return std::tie(a, b, c, d, e, f);
}
auto members_of(PackageFile& file) {
  auto& [a, b, c, d, e, f, g, h, staged, uses, new_soname] = file;
  return std::tie(a, b, c, d, e, f, g, h);
}
auto members_of(ArchiveContents& contents) {
  auto& [a, b, c, d, e, f, g, h, i, j, recorded_gpus] = static_cast<Package&>(contents.package);
  return std::tie(a, b, c, d, e, f, g, h, i, j, contents.package.problems, contents.digests, contents.sboms);
}

// A note is one flat list of numbers and strings. It needs no keys and no schema, because only the program
// that wrote it reads it.
struct ListWriter {
  Json list = Json::array();

  template <class Value>
  void visit(Value value) {
    if constexpr (std::is_scalar_v<Value> || std::is_same_v<Value, std::string>) {
      list.push_back(value);
    } else if constexpr (std::is_same_v<Value, Content>) {
      visit(value.size());
    } else if constexpr (requires { *value; }) {
      visit(static_cast<bool>(value));
      if (value) visit(*value);
    } else if constexpr (requires { value.second; }) {
      visit(value.first);
      visit(value.second);
    } else if constexpr (requires { value.begin(); }) {
      visit(value.size());
      for (const auto& item : value) visit(item);
    } else {
      std::apply([this](auto&... members) { (this->visit(std::move(members)), ...); }, members_of(value));
    }
  }
};

struct ListReader {
  Json list;
  size_t next = 0;

  template <class Value>
  Value take() {
    Value value{};
    if constexpr (std::is_scalar_v<Value> || std::is_same_v<Value, std::string>) {
      list.at(next++).get_to(value);
    } else if constexpr (std::is_same_v<Value, Content>) {
      value = Content::of_zeros(take<uint64_t>());
    } else if constexpr (requires { value.get(); }) {
      using Held = std::remove_cvref_t<decltype(*value)>;
      if (take<bool>()) value = std::make_shared<Held>(take<Held>());
    } else if constexpr (requires { value.has_value(); }) {
      if (take<bool>()) value = take<typename Value::value_type>();
    } else if constexpr (requires { typename Value::mapped_type; }) {
      for (auto left = take<size_t>(); left > 0; --left) {
        auto key = take<typename Value::key_type>();
        value.emplace(std::move(key), take<typename Value::mapped_type>());
      }
    } else if constexpr (requires { value.begin(); }) {
      for (auto left = take<size_t>(); left > 0; --left) value.push_back(take<typename Value::value_type>());
    } else {
      std::apply([this]<class... Members>(Members&... members) { ((members = this->take<Members>()), ...); },
                 members_of(value));
    }
    return value;
  }
};

// A package that suits several Pythons may have been installed for any of them. Its note always has the paths
// for the default Python, so that it does not depend on who wrote it.
void move_to_default_python(Package& package, const PythonVersion& installed_for) {
  const std::string old_folder = installed_for.site_packages();
  if (package.python.kind == PythonAbi::Kind::exact || package.site_packages != old_folder) return;
  package.site_packages = InstallTarget().python.site_packages();
  for (PackageFile& file : package.files)
    if (file.install_path.starts_with(old_folder + "/"))
      file.install_path.replace(0, old_folder.size(), package.site_packages);
}

}  // namespace

ArchiveContents read_contents(Installation package, const fs::path& prefix) {
  ArchiveContents contents{std::move(package)};
  const std::vector<PackageFile>& files = contents.package.files;
  contents.digests.resize(files.size());
  parallel_for(files.size(), [&](size_t i) { contents.digests[i] = portable_digest(files[i], prefix); });
  for (const PackageFile& file : files)
    if (matches_glob("*.dist-info/sboms/*.cdx.json", file.archive_path))
      contents.sboms[file.archive_path] = file.content.text();
  return contents;
}

// Only built-in formats get notes. A plugin that is loaded from a file can change, and then install the same
// archive differently.
ContentsNote::ContentsNote(const fs::path& archive, const std::string& sha256, const Format& format,
                           const Rules& rules, const WriteSettings& cache)
    : cache_(cache) {
  if (!cache.cache_folder.empty() && format.is_built_in() && fs::file_size(archive) >= least_noted_size)
    // A file that has the prefix written into it grows with the temporary folder's path, so the length of
    // that path is part of the key.
    subject_ = join({"contents", sha256, archive.filename(), format.info().name, rules_as_text(rules),
                     std::to_string(fs::canonical(fs::temp_directory_path()).native().size())},
                    "\n");
}

std::optional<ArchiveContents> ContentsNote::read() const {
  const auto note = subject_.empty() ? std::nullopt : CacheFolder(cache_).read_note(subject_);
  if (!note) return std::nullopt;
  return ListReader{.list = Json::from_cbor(*note)}.take<ArchiveContents>();
}

// An archive with problems gets no note, since their messages name the archive by its current path.
void ContentsNote::write(const Installation& package, const InstallTarget& target) const {
  if (subject_.empty() || !package.problems.empty()) return;
  ArchiveContents contents = read_contents(package, target.prefix);
  move_to_default_python(contents.package, target.python);
  ListWriter writer;
  writer.visit(std::move(contents));
  std::string note;
  Json::to_cbor(writer.list, note);
  CacheFolder(cache_).write_note(subject_, note);
}

}  // namespace rockpack
