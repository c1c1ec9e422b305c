// The kinds of force provider (backend/force_provider.h), as the config and the input see them.
#pragma once

#include <memory>

#include "src/backend/force_provider.h"
#include "src/config/schema.h"
#include "src/topology/input.h"

namespace tallymd {

struct ForceKind {
    // The keys are bound to a struct of the force's own, which Settings::of holds.
    input::Keys (*keys)(Settings& settings);
    // The rules between the keys. They are applied again whenever a parameter changes.
    void (*check)(const Settings& settings, const input::Refuse& refuse);
    // Null if the settings do not ask for the force. The input has no positions if its coordinates are yet to come.
    std::unique_ptr<ForceProvider> (*make)(Input& input, const Settings& settings);
};

// Fills System::forces, and adds to the input's notes.
void addForces(Input& input, const Settings& settings);

}  // namespace tallymd
