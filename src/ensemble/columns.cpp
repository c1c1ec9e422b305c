#include "src/ensemble/columns.h"

namespace tallymd {

std::vector<Term> termsOf(const System& system) {
    std::vector<Term> terms;
    for (int term = 0; term < kTerms; term++)
        if (term != kPull || system.pull.used()) terms.push_back(Term(term));
    return terms;
}

EnergyColumns::EnergyColumns(const System& system) : terms_(termsOf(system)) {
    for (const Atom& atom : system.atoms) totalMass_ += atom.mass;
}

// Scripts count columns, so those of version 1.0 keep their positions and all later ones follow them.
Row EnergyColumns::rowOf(const Record& record) const {
    constexpr double kDensity = 1.66053906660;  // kg/m^3 in one amu/nm^3
    const double potential = record.energy.potential();
    const Vec3 p = record.pressure;
    Row row{.step = record.step,
            .values = {{"potential", potential},
                       {"kinetic", record.kinetic},
                       {"total", potential + record.kinetic},
                       {"conserved", record.conserved},
                       {"temperature", record.temperature},
                       {"pressure", (p.x + p.y + p.z) / 3},
                       {"volume", record.volume},
                       {"density", kDensity * totalMass_ / record.volume}}};
    for (const Term term : terms_)
        if (term <= kRestraint) row.values.emplace_back(kTermNames[term], record.energy.term[term]);
    row.values.insert(row.values.end(), {{"pressure_xx", p.x},
                                         {"pressure_yy", p.y},
                                         {"pressure_zz", p.z},
                                         {"box_x", record.box.x},
                                         {"box_y", record.box.y},
                                         {"box_z", record.box.z}});
    for (const Term term : terms_)
        if (term > kRestraint) row.values.emplace_back(kTermNames[term], record.energy.term[term]);
    return row;
}

Row pullRow(std::span<const PullSample> samples) {
    Row row{.step = samples[0].step};
    for (size_t k = 0; k < samples.size(); k++) {
        const std::string number = std::to_string(k + 1);
        row.values.emplace_back("coordinate_" + number, samples[k].coordinate);
        row.values.emplace_back("reference_" + number, samples[k].reference);
        row.values.emplace_back("force_" + number, samples[k].force);
    }
    return row;
}

}  // namespace tallymd
