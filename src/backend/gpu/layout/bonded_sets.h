// Gathers bonded terms into the sets of kernels/physics/bonded/sets.h.
#pragma once

#include <array>
#include <string>
#include <unordered_map>
#include <vector>

#include "kernels/gpu/data/bonded.h"
#include "src/model/system.h"

namespace tallymd::gpu {

// A term or a set of any kind, on its way into a batch.
struct AnyTerm {
    std::array<int32_t, BondedBatch::kAtomsEach> atoms{};
    int32_t count = 0;  // of atoms
    int32_t kind = 0, parameters = 0;
};

// Parameters without padding, each distinct value once.
template <class T>
class Distinct {
public:
    int32_t indexOf(const T& value) {
        const std::string bytes(reinterpret_cast<const char*>(&value), sizeof value);
        const auto [entry, isNew] = known_.try_emplace(bytes, int32_t(values_.size()));
        if (isNew) values_.push_back(value);
        return entry->second;
    }
    const std::vector<T>& values() const { return values_; }

private:
    std::vector<T> values_;
    std::unordered_map<std::string, int32_t> known_;
};

struct BondedSets {
    std::vector<AnyTerm> sets;
    Distinct<DihedralSet> dihedrals;
    Distinct<AngleSet> angles;
    std::array<std::vector<bool>, BondedKinds::kSize> inSet;  // by kind and term
};

BondedSets gatherIntoSets(const System& system);

}  // namespace tallymd::gpu
