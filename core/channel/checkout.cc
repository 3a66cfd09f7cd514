#include "core/channel/checkout.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/file.h"

namespace rockpack {
namespace {

// If not, its RPATHs or symlinks count on the prefix around site-packages.
bool fits_a_checkout(const Package& package) {
  return !package.site_packages.empty() && std::ranges::all_of(package.files, [&](const PackageFile& file) {
    return package.path_in_site_packages(file) || (file.link_target.empty() && !is_binary(file));
  });
}

// What an installer keeps about a package would make the checkout pass for an installation.
bool is_bookkeeping(const fs::path& path) {
  return path.begin()->extension() == ".dist-info" || *path.begin() == "conda-meta";
}

void place(const PackageFile& file, const fs::path& target, bool was_brought_in) {
  const bool is_taken = fs::exists(fs::symlink_status(target));
  if (!file.link_target.empty()) {
    if (is_taken) fs::remove(target);
    fs::create_directories(target.parent_path());
    fs::create_symlink(file.link_target, target);
  } else if (!is_taken || was_brought_in || is_binary(file)) {
    OutputFile output(target, file.executable ? 0777 : 0666);
    output.append(file.content);
    output.commit();
  }
}

}  // namespace

bool is_binary(const PackageFile& file) {
  constexpr uint64_t sample_size = 8000;
  return file.link_target.empty() &&
         file.content.read(0, std::min(sample_size, file.content.size())).find('\0') != std::string::npos;
}

void unpack_into_checkout(const std::vector<DownloadedPackage>& packages, const fs::path& checkout,
                          const std::optional<PythonVersion>& python, const Formats& formats,
                          Reporter& reporter) {
  const PassTimer timer(reporter, "unpack");
  const TemporaryFolder prefix;
  InstallTarget target{.prefix = prefix.path()};
  if (python) target.python = *python;
  std::vector<Installation> installations;
  for (const DownloadedPackage& package : packages)
    installations.push_back(formats.named(package.record.format).install(package.archive, target));
  const bool flattens = std::ranges::all_of(installations, fits_a_checkout);

  fs::create_directories(checkout);
  const std::string root = fs::canonical(checkout) / "";
  for (size_t index = 0; index < packages.size(); ++index) {
    const Installation& installation = installations[index];
    for (const PackageFile& file : installation.files) {
      const std::optional<std::string> inside = installation.path_in_site_packages(file);
      if (flattens && !inside) continue;
      const fs::path path = flattens ? *inside : file.install_path;
      if (is_bookkeeping(path)) continue;
      const fs::path destination = root / path;
      if (!(fs::weakly_canonical(destination.parent_path()) / "").string().starts_with(root))
        throw Error(
            fmt::format("{} would lie outside {}, by way of a symlink", path.string(), checkout.string()));
      place(file, destination,
            std::ranges::count(packages[index].record.added_files, file.archive_path, &RecordedFile::path) !=
                0);
    }
  }
}

}  // namespace rockpack
