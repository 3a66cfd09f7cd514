#include "formats/json.h"

#include <gmock/gmock.h>

#include "base/error.h"

namespace rockpack {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

Json parse(std::string_view text) { return parse_stored(text, "a.json", "rockpack-thing", 2); }

TEST(StoredJson, OpensAnOlderSchema) {
  EXPECT_EQ(parse(R"({"kind": "rockpack-thing", "schema": 1, "size": 7})")["size"], 7);
}

TEST(StoredJson, RefusesANewerSchemaOrAnotherKind) {
  EXPECT_THAT([] { parse(R"({"kind": "rockpack-thing", "schema": 3})"); },
              ThrowsMessage<Error>(HasSubstr("a.json has schema 3")));
  EXPECT_THAT([] { parse(R"({"kind": "other", "schema": 1})"); }, ThrowsMessage<Error>(HasSubstr("damaged")));
  EXPECT_THAT([] { parse("{"); }, ThrowsMessage<Error>(HasSubstr("damaged")));
}

}  // namespace
}  // namespace rockpack
