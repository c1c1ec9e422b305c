// Figures for the Radeon RX 9070 XT (gfx1201), from one public report. None was measured with tallymd.
#pragma once

#include <array>

namespace tallymd::compare {

// The atomics probe of `tallymd doctor`.
inline constexpr std::array kProbeOperations{"store", "f32 add", "f32 CAS", "u32 add", "u64 add"};

// In 10^9 a second. A row for each of 256, 8,192, 262,144 and 4,194,304 addresses, and a column for each operation.
constexpr std::array<std::array<double, 5>, 4> kRx9070xtRates{{{11.6, 0.34, 0.62, 21.7, 24.0},
                                                               {43.9, 2.7, 16.1, 49.0, 45.7},
                                                               {44.1, 3.49, 24.8, 44.2, 43.2},
                                                               {20.0, 3.49, 5.2, 11.9, 9.3}}};

// GROMACS's HIP build, with everything on the GPU. The fixes are a CAS loop for float adds and GPU_MAX_HW_QUEUES=2.
inline constexpr std::array kGromacsSetups{"RX 9070 XT", "RX 9070 XT with both fixes", "RX 7800 XT"};

struct PublishedRate {
    const char* system;
    std::array<double, kGromacsSetups.size()> nsPerDay;
};
constexpr PublishedRate kGromacsRates[] = {
    {"small", {196, 729, 718}}, {"medium", {95, 370, 347}}, {"large", {53, 212, 190}}};

}  // namespace tallymd::compare
