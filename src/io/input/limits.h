// The limits on input, all far above real use. docs/inputs.md lists them.
#pragma once

#include <cstdint>

namespace tallymd::input {

constexpr int64_t kMiB = 1 << 20;

constexpr int64_t kMostAtoms = 50'000'000;
constexpr int64_t kMostTerms = 1'000'000'000;  // of one kind, exclusions among them
constexpr int kMostExclusionsPerAtom = 1024;
constexpr int kMostTypes = 2048;  // distinct Lennard-Jones types in use
constexpr int kMostMultiplicity = 32;
constexpr int kMostMapSize = 360;
constexpr double kLargestLength = 1e6;  // nm

constexpr int64_t kLongestLine = 4 * kMiB;  // continued lines and macros included
constexpr int64_t kLargestFile = 8192 * kMiB;
constexpr int64_t kAlwaysUnzipped = 64 * kMiB;  // beyond this, a file may unzip to kLargestZipRatio times its size
constexpr int64_t kLargestZipRatio = 200;

constexpr int kDeepestInclude = 32;
constexpr int kMostIncludes = 10'000;
constexpr int kDeepestMacro = 16;
constexpr int64_t kMostRepeatedText = 64 * kMiB;  // from macros and from files included again

constexpr int64_t kLargestConfig = kMiB / 4;
constexpr int kLongestGrid = 4096;
constexpr int64_t kMostGridPoints = int64_t(1) << 29;

}  // namespace tallymd::input
