#include "core/rocm/layout.h"

#include "base/text.h"
#include "formats/yaml/table.h"

namespace rockpack {
namespace {

using L = RocmLayout;

constexpr std::string_view layout_yaml =
#include "embedded/layout.yaml.inc"
    ;

MajorMinor release(const std::string& text) { return parse_major_minor(text).value(); }

Type<L::DeviceCodeKind> device_code_type() {
  using K = L::DeviceCodeKind;
  return record<K>({field("feature", &K::feature, text()),
                    field("from_version", &K::from_version, scalar<int>(parse_integer)),
                    field("generic", &K::generic, boolean()), field("compressed", &K::compressed, boolean()),
                    field("since", &K::since, scalar<MajorMinor>(release)), field("what", &K::what, text()),
                    field("avoid", &K::avoid, text())});
}

std::string parse_separator(const std::string& name) { return name == "space" ? " " : name; }

Type<L> layout_type() {
  const Type<L::Hip> hip = record<L::Hip>(
      {field("library", &L::Hip::library, text()), field("component", &L::Hip::component, text()),
       field("majors", &L::Hip::majors, texts()), field("symbol_version", &L::Hip::symbol_version, text()),
       field("version_header", &L::Hip::version_header, text()),
       field("kpack_reader", &L::Hip::kpack_reader, text()),
       field("kpack_falls_back_since", &L::Hip::kpack_falls_back_since, scalar<MajorMinor>(release)),
       field("compiler_programs", &L::Hip::compiler_programs, texts())});
  const Type<L::Compiler> compiler = record<L::Compiler>(
      {field("library", &L::Compiler::library, text()), field("function", &L::Compiler::function, text()),
       field("variable", &L::Compiler::variable, text()),
       field("resource_folders", &L::Compiler::resource_folders, texts()),
       field("own_headers", &L::Compiler::own_headers, texts())});
  const Type<L::Torch> torch = record<L::Torch>(
      {field("libraries", &L::Torch::libraries, texts()), field("packages", &L::Torch::packages, texts()),
       field("stable_symbols", &L::Torch::stable_symbols, texts())});
  const Type<L::Variable> variable = record<L::Variable>(
      {field("name", &L::Variable::name, text()), field("read_by", &L::Variable::read_by, text()),
       field("separator", &L::Variable::separator, scalar<std::string>(parse_separator)),
       field("prefix", &L::Variable::prefix, text())});
  const Type<L::Tensile> tensile = record<L::Tensile>(
      {field("libraries", &L::Tensile::libraries, texts()), field("stem", &L::Tensile::stem, text()),
       field("indexes", &L::Tensile::indexes, texts()), field("variable", &L::Tensile::variable, text()),
       field("lazy_index", &L::Tensile::lazy_index, text()),
       field("operations_index", &L::Tensile::operations_index, text()),
       field("always_opened", &L::Tensile::always_opened, map_of(text()))});
  const Type<L::Call> call = record<L::Call>(
      {field("name", &L::Call::name, text()), field("library", &L::Call::library, text()),
       field("needs_headers", &L::Call::needs_headers, boolean()),
       field("needs_driver", &L::Call::needs_driver, boolean()),
       field("lists_gpus", &L::Call::lists_gpus, boolean()), field("not_with", &L::Call::not_with, text()),
       field("environment", &L::Call::environment, map_of(text())),
       field("remedy", &L::Call::remedy, map_of(text()))});
  const Type<L::GpuLibraries> gpu_libraries =
      record<L::GpuLibraries>({field("except", &L::GpuLibraries::except, texts()),
                               field("others", &L::GpuLibraries::others, texts())});
  const Type<L::Runtime> runtime = record<L::Runtime>({field("library", &L::Runtime::library, text()),
                                                       field("name", &L::Runtime::name, text()),
                                                       field("title", &L::Runtime::title, text())});
  const Type<L::Tree> tree = record<L::Tree>({field("roots", &L::Tree::roots, texts()),
                                              field("library_folders", &L::Tree::library_folders, texts()),
                                              field("markers", &L::Tree::markers, texts()),
                                              field("license_folders", &L::Tree::license_folders, texts()),
                                              field("header_folders", &L::Tree::header_folders, texts()),
                                              field("also_in_lib", &L::Tree::also_in_lib, texts()),
                                              field("projects", &L::Tree::projects, map_of(texts()))});
  const Type<L::Files> files = record<L::Files>(
      {field("bundles", &L::Files::bundles, texts()), field("per_gpu", &L::Files::per_gpu, texts()),
       field("folder_prefix", &L::Files::folder_prefix, text()),
       field("folder_groups", &L::Files::folder_groups, texts()), field("tuning", &L::Files::tuning, texts()),
       field("sources", &L::Files::sources, texts())});
  return record<L>(
      {field("hip", &L::hip, hip), field("compiler", &L::compiler, compiler),
       field("torch", &L::torch, torch), field("variables", &L::variables, list_of(variable)),
       field("tensile", &L::tensile, tensile), field("calls", &L::calls, list_of(call)),
       field("common_gpus", &L::common_gpus, texts()), field("partial_kernels", &L::partial_kernels, texts()),
       field("rocm_optional_kernels", &L::rocm_optional_kernels, texts()),
       field("cmake_modules", &L::cmake_modules, texts()), field("runtimes", &L::runtimes, list_of(runtime)),
       field("device_code", &L::device_code, list_of(device_code_type())), field("tree", &L::tree, tree),
       field("files", &L::files, files), field("gpu_libraries", &L::gpu_libraries, gpu_libraries)});
}

}  // namespace

bool RocmLayout::Call::is_named_by(const std::string& text) const {
  const std::string glob = to_lower(text);
  return matches_glob(glob, name) || matches_glob(glob, to_lower(library)) || text.starts_with(library);
}

const RocmLayout& rocm_layout() {
  static const RocmLayout layout = [] {
    RocmLayout read;
    read_builtin("layout.yaml", layout_yaml, layout_type(), read);
    return read;
  }();
  return layout;
}

L::Variable form_of_variable(const std::string& name) {
  for (const L::Variable& variable : rocm_layout().variables)
    if (variable.name == name) return variable;
  return {name};
}

}  // namespace rockpack
