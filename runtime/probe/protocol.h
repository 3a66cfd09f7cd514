// What the probe and core/verify agree on. Their files hold fields with a NUL after each.
//
// A job is a list of (verb, subject) pairs, which core/verify/probe_run.h names. A report is a list of
// (event, subject, text) triples, to which every process of a run may add. An enclosure is a list of pairs
// too:
//   allow PATH, hide PATH   The rule for the longest path that a file lies in counts.
//   scratch PATH            In this folder, only files that are not new can be hidden.
//   since PATH              A file is new if it has changed since this one did.
//   set NAME=VALUE          An empty value takes the variable away.
//   preload PATH            It comes before what is preloaded already.
#pragma once

namespace rockpack::probe {

// These variables name the files.
constexpr const char* enclosure_variable = "ROCKPACK_ENCLOSURE";
constexpr const char* report_variable = "ROCKPACK_REPORT";
constexpr const char* job_variable = "ROCKPACK_JOB";
// If this is "instead" or "after", the preloaded probe takes the job's steps instead of the program's main(),
// or after it.
constexpr const char* job_place_variable = "ROCKPACK_JOB_PLACE";

// The kernel that the probe builds and launches.
constexpr const char* kernel_name = "rockpack_probe";

// The probe as a library, and the library that reports which kernels are registered with HIP.
constexpr const char* preload_name = "librockpack-preload.so";
constexpr const char* registrations_name = "librockpack-registrations.so";

}  // namespace rockpack::probe
