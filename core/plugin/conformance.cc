#include "core/plugin/conformance.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <deque>
#include <set>
#include <thread>

#include "base/digest.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/parallel.h"
#include "base/process.h"

namespace rockpack {
namespace {

using MakeSample = PackageGraph (*)(const std::string& version);
using Channel = std::map<std::string, std::string>;

constexpr unsigned seconds_allowed = 60;
constexpr const char* first_version = "1.0rc1";
constexpr const char* second_version = "1.0";
constexpr const char* sample_name = "sample";
// Each sample is a graph of this one package.
constexpr PackageId sample_package{};

FileId add_text(PackageGraph& graph, Area area, std::string path, std::string text) {
  StagedFile file{.area = area, .path = std::move(path), .executable = text.starts_with("#!")};
  file.content = Content::of_bytes(std::move(text));
  return graph.add_file(sample_package, std::move(file));
}

// Returns bytes that are hard to compress, and whose count is odd.
std::string noise() {
  std::string bytes(1, '\0');
  for (int i = 0; i < 10'000; ++i) bytes += sha256(std::to_string(i));
  return bytes;
}

// Adds the package and the files that both samples have. Returns the id of the large file.
FileId add_common_files(PackageGraph& graph, const std::string& version, Area area,
                        const std::string& folder) {
  graph.add_package(
      {.config = {.name = sample_name, .version = version, .summary = "A sample", .license = "MIT"}});
  add_text(graph, area, folder + "/empty", "");
  add_text(graph, area, folder + "/with space, comma and \u00e9.txt", "text\r\n");
  add_text(graph, area, folder + "/" + std::string(120, 'n'), "a long name\n");
  const FileId large = add_text(graph, area, folder + "/noise.bin", noise());
  add_text(graph, Area::bundled, "share/library/kernels.dat", "data of a bundled library\n");
  return large;
}

// Each sample has the kinds of file that formats get wrong: empty, large, executable and oddly named ones.
// This one also has a symlink.
PackageGraph sample_prefix(const std::string& version) {
  PackageGraph graph;
  const FileId large = add_common_files(graph, version, Area::prefix, "share/sample");
  graph[sample_package].tree_name = sample_name;
  add_text(graph, Area::prefix, "bin/sample", "#!/bin/sh\necho sample\n");
  graph.add_file(sample_package, {.area = Area::prefix,
                                  .path = "share/sample/link.bin",
                                  .link_target = "noise.bin",
                                  .resolves_to = large});
  return graph;
}

PackageGraph sample_wheel(const std::string& version) {
  PackageGraph graph;
  add_common_files(graph, version, Area::site_packages, sample_name);
  graph[sample_package].wheel.emplace(
      parse_wheel_name(fmt::format("{}-{}-py3-none-any.whl", sample_name, version)));
  add_text(graph, Area::site_packages, "sample/__init__.py", "value = 7\n");
  add_text(graph, Area::scripts, "sample", "#!/bin/sh\necho sample\n");
  add_text(graph, Area::dist_info, "METADATA",
           fmt::format("Metadata-Version: 2.1\nName: {}\nVersion: {}\n", sample_name, version));
  add_text(graph, Area::dist_info, "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n");
  return graph;
}

void require(bool holds, const std::string& complaint) {
  if (!holds) throw Error(complaint);
}

// Runs `work` in a child process with a temporary folder, and returns its result. Throws an Error if it
// throws, crashes or runs out of time.
std::string in_child_process(const std::function<std::string(const fs::path& folder)>& work) {
  const TemporaryFolder folder;
  const fs::path answer = folder.path() / "answer";
  const pid_t child = fork();
  if (child < 0) throw_system_error("cannot start a process");
  if (child == 0) {
    alarm(seconds_allowed);
    int status = 0;
    try {
      write_file(answer, work(folder.path()));
    } catch (const std::exception& error) {
      write_file(answer, error.what());
      status = 1;
    }
    _exit(status);
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  if (WIFSIGNALED(status)) {
    throw Error(WTERMSIG(status) == SIGALRM ? fmt::format("it did not finish in {} seconds", seconds_allowed)
                                            : "it crashed with " + signal_name(WTERMSIG(status)));
  }
  require(fs::exists(answer), "it ended the process");
  require(WEXITSTATUS(status) == 0, read_file(answer));
  return read_file(answer);
}

// The checks of one format on one sample. Each throws what it finds wrong.
class Trial {
 public:
  Trial(const Format& format, MakeSample sample, fs::path folder)
      : format_(format), sample_(sample), folder_(std::move(folder)) {}

  // Returns the reason why the format declines the sample, or "" if it accepts it.
  std::string refusal() const {
    try {
      plan_of(sample_(first_version));
      return "";
    } catch (const Error& error) {
      return error.what();
    }
  }

  void layout() const {
    const Plan plan = plan_of(sample_(first_version));
    require(std::ranges::any_of(format_.info().suffixes,
                                [&](const std::string& suffix) { return plan.file.ends_with(suffix); }),
            fmt::format("{} ends in none of the format's suffixes", plan.file));
    require(plan.channel_file != plan_of(sample_(second_version)).channel_file,
            "two versions would share one file name");
    std::set<std::optional<FileId>> placed;
    for (const PackageFile& file : plan.files) placed.insert(file.staged);
    for (const FileId id : plan.payload().files) {
      // A format may have no symlinks, and may write metadata of its own.
      const StagedFile& file = plan.variant->graph()[id];
      require(placed.contains(id) || !file.link_target.empty() || file.area == Area::dist_info,
              fmt::format("the plan leaves out {}", file.path));
    }
  }

  std::string fingerprint() const {
    const Built built = build(first_version);
    return built.plan.file + built.written.sha256 + built.written.index_record;
  }

  void round_trip() const {
    const Built built = build(first_version);
    const Installation installed = install(built.archive);
    require(installed.name == built.plan.name && installed.version == built.plan.version,
            fmt::format("{} {} installs as {} {}", built.plan.name, built.plan.version, installed.name,
                        installed.version));
    compare(built, installed);
  }

  void damaged_archives() const {
    const Built built = build(first_version);
    const std::string whole = read_file(built.archive);
    const std::map<std::string, std::string> damaged{{"is empty", ""},
                                                     {"is cut short", whole.substr(0, whole.size() / 2)},
                                                     {"is only text", "This is no archive.\n"}};
    for (const auto& [fault, bytes] : damaged) {
      write_file(built.archive, bytes);
      require(!succeeds([&] { install(built.archive); }),
              fmt::format("an archive that {} installs with no error", fault));
    }
  }

  void unreadable_input() const {
    PackageGraph graph = sample_(first_version);
    const fs::path source = folder_ / "source";
    write_file(source, "gone before it is packed");
    graph[graph[sample_package].files.front()].content = Content::of_file(source);
    const Plan plan = plan_of(std::move(graph));
    fs::remove(source);
    require(!succeeds([&] { format_.write(plan, folder_ / "dist", {}); }),
            "it wrote a package without one of its files");
  }

  void index() const {
    const IndexChange first = addition(first_version);
    const IndexChange second = addition(second_version);
    IndexChange yank = first;
    yank.kind = IndexChange::Kind::yank;
    const Channel both = indexed({{}, {first, second}});
    require(both != indexed({{}, {second}}), "the pages do not list a package that was added");
    require(both == indexed({{}, {first}, {second}}) && both == indexed({{}, {second}, {first}}),
            "adding two packages one after the other gives other pages than adding both, so publishers lose "
            "each other's");
    require(both == indexed({{}, {first, second}, {first}, {}}), "adding a package again changes the pages");
    require(both != indexed({{}, {first, second}, {yank}}), "a yank changes nothing");
    if (!format_.info().can_remove) return;
    const IndexChange removal{.kind = IndexChange::Kind::remove, .channel_file = first.channel_file};
    Channel left = indexed({{}, {first, second}, {yank}, {removal}, {removal}});
    const Channel alone = indexed({{}, {second}});
    // Pages that only the removed package had, such as its .metadata file, are for rockpack to delete.
    std::erase_if(left, [&](const auto& page) { return !alone.contains(page.first); });
    require(left == alone, "a package that was removed leaves a trace in the pages");
  }

  void restamp() const {
    const Built built = build(first_version);
    const Restamped restamped = format_.restamp(
        built.archive, {.version = second_version, .old_version = first_version}, folder_ / "final", {});
    const Built fresh = build(second_version);
    const Installation installed = install(folder_ / "final" / restamped.file);
    require(restamped.file == fresh.plan.file && installed.version == fresh.plan.version,
            fmt::format("it gives {}, version {}, where a build gives {}", restamped.file, installed.version,
                        fresh.plan.file));
    compare(fresh, installed);
  }

 private:
  struct Built {
    Plan plan;
    ArchiveInfo written;
    fs::path archive;
  };

  Plan plan_of(PackageGraph graph) const {
    const auto variant = std::make_shared<const Variant>(graphs_.emplace_back(std::move(graph)));
    Diagnostics diagnostics;
    Plan plan = format_.plan(variant, sample_package, {}, diagnostics);
    diagnostics.throw_if_errors(ExitCode::failed);
    return plan;
  }

  Built build(const std::string& version) const {
    Built built{.plan = plan_of(sample_(version))};
    built.written = format_.write(built.plan, folder_ / "dist", {});
    built.archive = folder_ / "dist" / built.plan.file;
    return built;
  }

  Installation install(const fs::path& archive) const {
    const fs::path prefix = folder_ / "prefix";
    fs::create_directories(prefix);
    Installation installed = format_.install(archive, {.prefix = prefix});
    if (!installed.problems.empty()) throw Error(installed.problems.front());
    return installed;
  }

  void compare(const Built& built, const Installation& installed) const {
    for (const PackageFile& planned : built.plan.files) {
      const std::string& path = planned.archive_path;
      const auto found = std::ranges::find(installed.files, path, &PackageFile::archive_path);
      require(found != installed.files.end(), fmt::format("{} is planned, but not installed", path));
      // The Python version in a plan may be only an example.
      require(
          found->install_path == planned.install_path || built.plan.site_packages != installed.site_packages,
          fmt::format("{} is installed as {}, but RPATHs expect {}", path, found->install_path,
                      planned.install_path));
      const fs::path on_disk = folder_ / "prefix" / found->install_path;
      if (!planned.link_target.empty()) {
        require(fs::is_symlink(on_disk) && fs::read_symlink(on_disk) == planned.link_target,
                fmt::format("{} is not installed as the planned symlink", path));
      } else if (planned.staged && built.plan.variant->graph()[*planned.staged].area != Area::dist_info) {
        require(read_file(on_disk) == planned.content.text(),
                fmt::format("{} is installed with other bytes", path));
        require(
            !built.plan.variant->graph()[*planned.staged].executable || access(on_disk.c_str(), X_OK) == 0,
            fmt::format("{} is no longer executable", path));
      }
    }
  }

  IndexChange addition(const std::string& version) const {
    const Built built = build(version);
    return {.channel_file = built.plan.channel_file, .archive = built.written};
  }

  // Returns the pages of a new channel after one call of `index` for each list of changes.
  Channel indexed(const std::vector<std::vector<IndexChange>>& runs) const {
    Channel channel;
    for (const std::vector<IndexChange>& changes : runs) {
      format_.index(changes, [&](const IndexPage& page) {
        const auto old_page = channel.contains(page.key) ? std::optional(channel[page.key]) : std::nullopt;
        // A publisher that loses a race throws its first merge away.
        page.merge(old_page);
        channel[page.key] = page.merge(old_page);
      });
    }
    return channel;
  }

  const Format& format_;
  MakeSample sample_;
  mutable std::deque<PackageGraph> graphs_;  // Plans refer to these.
  fs::path folder_;
};

void check_determinism(const Format& format, MakeSample sample) {
  const auto fingerprint = [&](unsigned jobs, mode_t mask) {
    return in_child_process([&](const fs::path& folder) {
      limit_jobs(jobs);
      umask(mask);
      return Trial(format, sample, folder).fingerprint();
    });
  };
  const std::string first = fingerprint(1, 022);
  // A plugin that reads the clock must get another second.
  std::this_thread::sleep_for(std::chrono::seconds(1));
  require(first == fingerprint(4, 077),
          "a later build, in another process with other threads and umask, differs");
}

void check_description(const FormatInfo& info) {
  require(!info.summary.empty(), "the format has no summary");
  require(!info.suffixes.empty(), "the format names no suffix");
  for (const OptionSpec& option : info.options)
    require(!option.help.empty(), fmt::format("the option {} has no help", option.name));
}

ConformanceResult attempt(std::string check, std::string sample, const std::function<void()>& work) {
  ConformanceResult result{.check = std::move(check), .sample = std::move(sample)};
  try {
    work();
  } catch (const Error& error) {
    result.outcome = Outcome::failed;
    result.detail = error.what();
  }
  throw_if_interrupted();
  return result;
}

void check_sample(const Format& format, const std::string& name, MakeSample sample,
                  std::vector<ConformanceResult>& results, Reporter& reporter) {
  const PassTimer timer(reporter, name + " sample");
  std::string refusal;
  results.push_back(attempt("plan", name, [&] {
    refusal =
        in_child_process([&](const fs::path& folder) { return Trial(format, sample, folder).refusal(); });
  }));
  if (!refusal.empty()) results.back() = {"plan", name, Outcome::not_run, refusal};
  if (results.back().outcome != Outcome::passed) return;

  const auto run = [&](const char* check, void (Trial::*method)() const, const char* lacking = nullptr) {
    if (lacking != nullptr)
      return results.push_back(
          {check, name, Outcome::not_run, fmt::format("the format has no `{}`", lacking)});
    reporter.detail(fmt::format("running the {} check on the {} sample, in a child process", check, name));
    results.push_back(attempt(check, name, [&] {
      in_child_process([&](const fs::path& folder) {
        (Trial(format, sample, folder).*method)();
        return "";
      });
    }));
  };
  const FormatInfo& info = format.info();
  const char* lacks_install = info.can_install ? nullptr : "install";
  run("layout", &Trial::layout);
  results.push_back(attempt("determinism", name, [&] { check_determinism(format, sample); }));
  run("round trip", &Trial::round_trip, lacks_install);
  run("damaged archives", &Trial::damaged_archives, lacks_install);
  run("unreadable input", &Trial::unreadable_input);
  run("index", &Trial::index, info.can_index ? nullptr : "index");
  run("restamp", &Trial::restamp, info.can_restamp ? lacks_install : "restamp");
}

}  // namespace

std::vector<ConformanceResult> check_conformance(const Format& format, Reporter& reporter) {
  std::vector<ConformanceResult> results{
      attempt("description", "", [&] { check_description(format.info()); })};
  check_sample(format, "prefix", sample_prefix, results, reporter);
  check_sample(format, "wheel", sample_wheel, results, reporter);
  // A format may decline one kind of input, but not both.
  if (std::ranges::count(results, "layout", &ConformanceResult::check) == 0)
    results.push_back({"plan", "", Outcome::failed, "the format planned none of the samples"});
  return results;
}

}  // namespace rockpack
