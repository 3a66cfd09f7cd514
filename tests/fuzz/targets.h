// A parser may refuse its input by throwing Error. Any other exception, and any broken promise, is a finding.
#pragma once

#include <functional>
#include <string>

namespace rockpack::fuzz {

void fuzz_elf(const std::string& input);
void fuzz_bundle(const std::string& input);
void fuzz_code_file(const std::string& input);
void fuzz_kpack(const std::string& input);
void fuzz_zip(const std::string& input);
void fuzz_version(const std::string& input);
void fuzz_metadata(const std::string& input);
void fuzz_index_page(const std::string& input);

// For steps that do not depend on each other: one refusal does not hide the rest.
void may_refuse(const std::function<void()>& step);
// Aborts unless it holds.
void require(bool holds, const char* promise);

}  // namespace rockpack::fuzz
