// Centres of mass and pull coordinates of a state, in double precision, for what the host decides.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "src/model/state.h"
#include "src/model/system.h"

namespace tallymd {

// Each atom is weighted by its mass, times its factor if there are any. A single atom needs no mass. The group's
// `atoms` are empty if the weights add up to 0.
AtomGroup makeGroup(const System& system, std::string name, const std::vector<int32_t>& atoms, Vec3 axes,
                    const std::vector<double>& factors = {});

// The atom that is nearest to the circular mean of the group's positions.
int32_t middleAtom(const AtomGroup& group, const State& state);

// The state's own offsets, or if it has none, those of centres that are found afresh.
std::vector<Vec3> groupOffsetsOf(const Pull& pull, const State& state);

// Both give nothing where a vector is too near half a box vector to have one nearest image. The reference matters only
// along a periodic direction.
std::optional<Vec3> centreOf(const Pull& pull, int group, const State& state);
std::optional<double> valueOf(const PullCoordinate& coordinate, const Pull& pull, const State& state, double reference);

}  // namespace tallymd
