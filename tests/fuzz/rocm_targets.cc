#include "formats/code_object.h"
#include "formats/kpack.h"
#include "formats/offload_bundle.h"
#include "formats/tensile.h"
#include "tests/fuzz/targets.h"

namespace rockpack::fuzz {

void fuzz_bundle(const std::string& input) {
  Bundle bundle = read_bundle(Content::of_bytes(input), "input");
  check_stream(bundle);
  for (const BundleEntry& entry : bundle.entries)
    require(!bundle.compression || entry.head == entry.payload.read(0, entry.head_size()),
            "an entry's head is the start of its bytes");
  for (const BundleEntry& entry : bundle.entries)
    may_refuse([&] { read_code_object_header(entry.payload, "input"); });
  const Bundle again = read_bundle(make_bundle(bundle.entries, bundle.alignment), "output");
  require(again.entries.size() == bundle.entries.size(), "a bundle keeps its entries");
  for (size_t i = 0; i < again.entries.size(); ++i)
    require(again.entries[i].id == bundle.entries[i].id &&
                again.entries[i].payload.text() == bundle.entries[i].payload.text(),
            "an entry keeps its id and its bytes");
}

void fuzz_kpack(const std::string& input) {
  const Content content = Content::of_bytes(input);
  may_refuse([&] { read_kpack_reference(content, "input"); });
  may_refuse([&] { read_tensile_index(content, "input"); });
  if (!is_kpack_archive(content)) return;
  const size_t keys = read_kpack_shares(content, "input").size();
  const Content cut =
      cut_kpack(content, [](const std::string&, const std::string&) { return true; }, "input");
  require(read_kpack_shares(cut, "output").size() == keys, "an archive keeps its keys");
}

}  // namespace rockpack::fuzz
