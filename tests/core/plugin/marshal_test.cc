// Every field crosses the plugin boundary and arrives under its own name. Each has a value that no other has.
#include <gmock/gmock.h>

#include <array>
#include <rockpack/plugin.hpp>

#include "base/file.h"
#include "core/plugin/format.h"

namespace rockpack {
namespace {

using testing::ElementsAre;
using Texts = std::vector<std::string>;

// What the plugin below was given.
sdk::Payload given_payload;
sdk::Package given_plan;
std::map<std::string, std::string> given_texts;

const sdk::Package described{.name = "plan-name",
                             .version = "2.0",
                             .platform = "linux-aarch64",
                             .glibc = "2.28",
                             .python = "3.13t",
                             .requirements = {"needed >=1"},
                             .required_names = {"needed"},
                             .site_packages = "site",
                             .file = "out.echo",
                             .channel_file = "channel/out.echo",
                             .pin = "the pin",
                             .state = "the state"};

sdk::Package echo_plan(const sdk::Host& host, const sdk::PlanRequest& request) {
  given_payload = request.payload;
  for (const sdk::Origin& origin : request.payload.origins)
    given_texts["license"] = host.text(origin.license_files.at(0).content);
  sdk::Package package = described;
  for (const sdk::Entry& entry : request.payload.entries) {
    package.files.push_back(sdk::place(entry, "archive/" + entry.path, "install/" + entry.path));
    if (entry.elf) package.files.back().new_soname = "renamed.so";
  }
  return package;
}

sdk::Artifact echo_write(const sdk::Host& host, const sdk::WriteRequest& request) {
  given_plan = request.plan;
  given_texts["file"] = host.text(request.plan.files.at(0).content);
  given_texts["timestamp"] = std::to_string(request.timestamp);
  return {host.bytes("the archive"), "the index record"};
}

const sdk::Format& echo_format() {
  static const sdk::Format format{
      .name = "echo",
      .summary = "the summary",
      .suffixes = {".echo"},
      .options = {{"colour", sdk::OptionSpec::Type::list, "the help", {"red", "blue"}}},
      .plan = echo_plan,
      .write = echo_write,
      .dependencies = sdk::DependencyKind::conda};
  return format;
}

class Marshal : public testing::Test {
 protected:
  Marshal() {
    const PackageId sibling = graph.add_package({.config = {.name = "sibling", .version = "3.0"}});
    const FileId dropped = graph.add_file(sibling, {.path = "dropped"});
    graph.add_file(sibling, {.path = "kept"});
    const FileId provided = graph.add_file(sibling, {.path = "provided"});

    const PackageId package =
        graph.add_package({.config = {.name = "name",
                                      .version = "1.0",
                                      .summary = "summary",
                                      .license = "MIT",
                                      .homepage = "home",
                                      .options = {{"echo", {{"colour", {"blue"}}}}}},
                           .role = Role::devel,
                           .wheel = InputWheel(parse_wheel_name("name-1.0-py3-none-any.whl")),
                           .architecture = "aarch64",
                           .tree_name = "tree",
                           .build_prefixes = {"/prefix"}});
    graph.add_sibling(package, sibling);
    graph.add_dependency(package, {Dependency::Kind::conda_package, "zlib", "1.3", "h0", {}, ">=1"});
    auto elf = std::make_shared<ElfInfo>();
    elf->kind = ElfKind::executable;
    elf->soname = "soname";
    elf->needed = {"libneeded.so"};
    elf->version_needs = {{"libc.so.6", {"GLIBC_2.17"}}};
    elf->x86_isa_needed = 4;
    const Origin origin{
        "origin", "4.0", "pkg:origin", "BSD", {{"COPYING", Content::of_bytes("the licence")}}};
    const FileId library = graph.add_file(
        package,
        {.area = Area::bundled,
         .path = "library",
         .content = Content::of_bytes("the bytes"),
         .executable = true,
         .is_rocm = true,
         .elf = elf,
         .uses = {{"dropped.so", Provider::of(dropped)},
                  {"provided.so", Provider::of(provided), true},
                  {"torch.so",
                   {.kind = Provider::Kind::python_distribution, .package = "torch", .path = "torch/lib"}}},
         .origin = std::make_shared<Origin>(origin)});
    graph.add_file(package, {.area = Area::headers,
                             .path = "link",
                             .link_target = "library",
                             .resolves_to = library,
                             .keeps_name = true});

    Diagnostics diagnostics;
    const GpuFilter filter{.gpu = GpuSpec::of_target("gfx90a"), .dropped = {dropped}};
    plan = format.plan(std::make_shared<Variant>(graph, filter), package, {}, diagnostics);
  }

  const Format format{sdk::detail::Exported<echo_format>::descriptor(), "test"};
  PackageGraph graph;
  Plan plan;
};

TEST_F(Marshal, TheFormatReachesTheCore) {
  const FormatInfo& info = format.info();
  EXPECT_THAT((Texts{info.name, info.summary, info.suffixes.at(0)}),
              ElementsAre("echo", "the summary", ".echo"));
  EXPECT_THAT(info.options, ElementsAre(testing::FieldsAre("colour", OptionSpec::Type::list, "the help",
                                                           Texts{"red", "blue"})));
  EXPECT_EQ(info.dependencies, DependencyKind::conda);
}

TEST_F(Marshal, ThePayloadReachesThePlugin) {
  using Kind = sdk::Provider::Kind;
  const sdk::Payload& p = given_payload;
  EXPECT_THAT((Texts{p.name, p.version, p.summary, p.license, p.homepage, p.wheel, p.architecture,
                     p.tree_name, p.gpus.at(0), p.build_prefixes.at(0), p.options.text("colour")}),
              ElementsAre("name", "1.0", "summary", "MIT", "home", "name-1.0-py3-none-any.whl", "aarch64",
                          "tree", "gfx90a", "/prefix", "blue"));
  EXPECT_TRUE(p.role == sdk::Role::devel && p.gpu_variant);
  EXPECT_THAT(p.dependencies,
              ElementsAre(testing::FieldsAre(Kind::sibling, "sibling", "3.0", "", ""),
                          testing::FieldsAre(Kind::conda_package, "zlib", "1.3", "h0", ">=1")));

  const sdk::Entry& library = p.entries.at(0);
  EXPECT_TRUE(library.area == sdk::Area::bundled && library.executable && library.is_rocm &&
              !library.keeps_name);
  EXPECT_THAT(
      *library.elf,
      testing::FieldsAre(sdk::ElfKind::executable, "machine 0", "soname", Texts{"libneeded.so"},
                         ElementsAre(testing::FieldsAre("libc.so.6", Texts{"GLIBC_2.17"})), 4, testing::_));
  EXPECT_THAT(
      library.links,
      ElementsAre(
          testing::FieldsAre("provided.so", testing::FieldsAre(Kind::sibling, 1, "sibling", ""), true),
          testing::FieldsAre("torch.so",
                             testing::FieldsAre(Kind::python_distribution, 0, "torch", "torch/lib"), false)));
  const sdk::Origin& origin = p.origins.at(library.origin.value());
  EXPECT_THAT((Texts{origin.name, origin.version, origin.purl, origin.license,
                     origin.license_files.at(0).name, given_texts["license"]}),
              ElementsAre("origin", "4.0", "pkg:origin", "BSD", "COPYING", "the licence"));

  const sdk::Entry& link = p.entries.at(1);
  EXPECT_TRUE(link.area == sdk::Area::headers && !link.executable && !link.is_rocm && link.keeps_name);
  EXPECT_THAT((Texts{link.path, link.link_target}), ElementsAre("link", "library"));
  EXPECT_THAT(*link.resolves_to, testing::FieldsAre(Kind::payload, 0, "", ""));
}

TEST_F(Marshal, ThePlanReachesTheCoreAndComesBackWhole) {
  const auto texts_of = [](const sdk::Package& p) {
    return Texts{p.name,
                 p.version,
                 p.platform,
                 p.glibc,
                 p.python,
                 p.requirements.at(0),
                 p.required_names.at(0),
                 p.site_packages,
                 p.file,
                 p.channel_file,
                 p.pin,
                 p.state};
  };
  EXPECT_EQ((Texts{plan.name, plan.version, plan.platform.text, plan.platform.glibc(), plan.python.text,
                   plan.requirements.at(0), plan.required_names.at(0), plan.site_packages, plan.file,
                   plan.channel_file, plan.pin, plan.format_state}),
            texts_of(described));

  const TemporaryFolder folder;
  const ArchiveInfo archive = format.write(plan, folder.path(), {.timestamp = 77});
  EXPECT_EQ(texts_of(given_plan), texts_of(described));
  EXPECT_THAT(given_plan.files,
              ElementsAre(testing::FieldsAre("archive/library", "install/library", testing::_, true, "", 0,
                                             "renamed.so", nullptr),
                          testing::FieldsAre("archive/link", "install/link", testing::_, false, "library", 1,
                                             "", nullptr)));
  EXPECT_THAT((Texts{given_texts["file"], given_texts["timestamp"], archive.index_record,
                     read_file(folder.path() / "out.echo")}),
              ElementsAre("the bytes", "77", "the index record", "the archive"));
}

void write_as_c_would(const rockpack_host* host, rockpack_call* call,
                      const rockpack_write_request* /*request*/) {
  const rockpack_member symlink{.size = sizeof(rockpack_member), .path = {"a", 1}, .link_target = {"b", 1}};
  const std::array members{&symlink};
  rockpack_archive* archive = host->archive_begin(call, ROCKPACK_TAR_ZSTD);
  const rockpack_members* packed = host->archive_add(call, archive, {members.data(), members.size()});
  given_texts["path"] = packed->items[0]->path.data;
  given_texts["target"] = packed->items[0]->link_target.data;
  host->set_artifact(call, host->archive_finish(call, archive), {"", 0});
}

TEST_F(Marshal, TheStringsOfPackedMembersEndInANul) {
  rockpack_plugin plugin = *sdk::detail::Exported<echo_format>::descriptor();
  plugin.write = write_as_c_would;
  const TemporaryFolder folder;
  Format(&plugin, "test").write(plan, folder.path(), {});
  EXPECT_THAT((Texts{given_texts["path"], given_texts["target"]}), ElementsAre("a", "b"));
}

}  // namespace

}  // namespace rockpack
