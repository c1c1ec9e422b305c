// The settings of a .tpr, turned back into the options of an .mdp file. A field that is skipped is named beside its
// layout, and is among the harmless ones of mdp_options.h.
#include <algorithm>
#include <cmath>

#include "src/formats/gromacs/tpr_file.h"

namespace tallymd::input {
namespace {

class SettingsReader {
public:
    SettingsReader(TprFile& file, RunInput& run) : file_(file), run_(run) {}

    void read(TprRestraints& restraints) {
        choice("pbc", "xyz no xy screw");
        file_.skip("b");  // periodic-molecules
        integration();
        nonbonded();
        coupling(restraints);
        // The records of these are not read, so nothing after one can be.
        if (!freeEnergy()) return;
        algorithms();
        if (file_.flag()) pull();
        if (stopsAt("awh", file_.flag()) || stopsAt("rotation", file_.flag())) return;
        if (file_.flag()) file_.skip("i", file_.integer());  // IMD-group
        groups();
        integer("nwall");
        file_.skip("iriirrr");  // wall-type, wall-r-linpot, two of wall-atomtype and of wall-density, wall-ewald-zfac
        if (stopsAt("swapcoords", file_.integer() != 0)) return;
        if (stopsAt("QMMM", file_.flag())) return altered("QM/MM");
        file_.skip("iri");  // QMMMscheme, MMChargeScaleFactor, the number of QM groups
        modules("", 0);     // a second tree follows, with the data of the modules that are active
    }

private:
    void set(const std::string& name, const std::string& value) {
        run_.settings.options[folded(name)] = {.name = name, .value = value};
    }
    void integer(const std::string& name) { set(name, std::to_string(file_.integer())); }
    void real(const std::string& name) { set(name, file_.textOf(file_.real())); }

    // For these features grompp rewrites the topology, which then no longer describes the molecules by itself.
    void altered(std::string_view feature) {
        run_.altered.push_back(file_.location().say(
            "was made for {}, for which grompp changes charges, exclusions and bonded terms; give the .top as the "
            "topology, or run this system in GROMACS",
            feature));
    }

    std::string nameOf(std::string_view names) {
        const Fields known = split(names);
        const int32_t value = file_.integer();
        return value >= 0 && value < std::ssize(known) ? std::string(known[value]) : std::to_string(value);
    }
    std::string choice(const std::string& name, std::string_view names) {
        std::string value = nameOf(names);
        set(name, value);
        return value;
    }

    std::string reals(int64_t count) {
        std::string text;
        for (int64_t i = 0; i < count; i++) text += (i > 0 ? " " : "") + file_.textOf(file_.real());
        return text;
    }

    void forget(std::string_view names) {
        for (const std::string_view name : split(names)) run_.settings.options.erase(folded(name));
    }

    bool stopsAt(const std::string& name, bool on) {
        if (!on) return false;
        set(name, "yes");
        if (!run_.settings.options.contains("reft")) forget("integrator tcoupl pcoupl");  // they lack their parameters
        return true;
    }

    void integration() {
        if (choice("integrator", "md steep cg bd sd2 nm l-bfgs tpi tpic sd md-vv md-vv-avek mimic") == "mimic")
            altered("QM/MM");
        set("nsteps", std::to_string(file_.longInteger()));
        set("init-step", std::to_string(file_.longInteger()));
        file_.skip("i");  // simulation-part
        if (file_.since(kTprMultipleSteps) && file_.flag()) {
            set("mts", "yes");
            file_.skip("ii", file_.integer());  // each level's forces and factor
        }
        if (file_.since(kTprMassRepartition)) run_.topology.repartitionedBy = file_.real();
        if (file_.since(kTprEnsembleTemperature)) {
            choice("ensemble-temperature-setting", "not-available constant variable auto");
            real("ensemble-temperature");
        }
        file_.skip("i");  // nstcalcenergy
        choice("cutoff-scheme", "Verlet group");
        file_.skip("iiir");  // ns-type, nstlist, a field no longer used, rtpi
        integer("nstcomm");
        choice("comm-mode", "linear angular none linear-acceleration-correction");
        file_.skip("iii");  // nstcgsteep, nbfgscorr, nstlog
        for (const char* name : {"nstxout", "nstvout", "nstfout", "nstenergy", "nstxout-compressed"}) integer(name);
        set("tinit", fmt::format("{:.15g}", file_.doubleReal()));
        set("dt", file_.textOf(file_.doubleReal()));
        real("compressed-x-precision");
    }

    void nonbonded() {
        constexpr std::string_view kModifiers =
            "potential-shift potential-shift none potential-switch exact-cutoff force-switch";
        real("verlet-buffer-tolerance");
        if (file_.since(kTprPressureTolerance)) file_.skip("r");  // verlet-buffer-pressure-tolerance
        file_.skip("ri");                                         // rlist, nstcalclr
        choice("coulombtype",
               "cut-off reaction-field generalized-reaction-field PME Ewald P3M-AD Poisson switch shift user "
               "generalized-Born reaction-field-nec Encad-shift PME-user PME-switch PME-user-switch "
               "reaction-field-zero FMM");
        choice("coulomb-modifier", kModifiers);
        file_.skip("r");  // rcoulomb-switch
        real("rcoulomb");
        choice("vdwtype", "cut-off switch shift user Encad-shift PME");
        choice("vdw-modifier", kModifiers);
        real("rvdw-switch");
        real("rvdw");
        choice("DispCorr", "no EnerPres Ener AllEnerPres AllEner");
        real("epsilon-r");
        real("epsilon-rf");
        file_.skip("r");  // table-extension
        if (!file_.since(kTprNoImplicitSolvent)) {
            file_.skip("iirr");  // gb-algorithm, nstgbradii, rgbradii, gb-saltconc
            integer("implicit-solvent");
            file_.skip("rrrrrir");  // five more gb options, sa-algorithm, sa-surface-tension
        }
        file_.skip("r");  // fourierspacing, from which grompp has chosen the grid
        for (const char* name : {"fourier-nx", "fourier-ny", "fourier-nz", "pme-order"}) integer(name);
        real("ewald-rtol");
        file_.skip("r");  // ewald-rtol-lj
        choice("ewald-geometry", "3d 3dc");
        real("epsilon-surface");
        file_.skip("i");  // lj-pme-comb-rule
        set("continuation", file_.flag() ? "yes" : "no");
    }

    // Only anisotropic coupling, which is refused, has anything off the diagonal.
    void diagonal(const std::string& name) {
        const Vec3 values{file_.vector().x, file_.vector().y, file_.vector().z};
        set(name, fmt::format("{} {} {}", file_.textOf(values.x), file_.textOf(values.y), file_.textOf(values.z)));
    }

    void coupling(TprRestraints& restraints) {
        choice("tcoupl", "no Berendsen Nose-Hoover Berendsen Andersen Andersen-massive V-rescale");
        file_.skip("b");  // print-nose-hoover-chain-variables
        integer("nsttcouple");
        choice("pcoupl", "no Berendsen Parrinello-Rahman Berendsen MTTK C-rescale");
        choice("pcoupltype", "isotropic semiisotropic anisotropic surface-tension");
        integer("nstpcouple");
        real("tau-p");
        diagonal("ref-p");
        diagonal("compressibility");

        const std::string scaling = choice("refcoord-scaling", "no all com");
        restraints.scaling = scaling == "all"   ? RestraintScaling::kAll
                             : scaling == "com" ? RestraintScaling::kCentreOfMass
                                                : RestraintScaling::kNone;
        restraints.centres.resize(file_.since(kTprSeveralCentres) ? file_.count(24, "the number of centres") : 1);
        for (Vec3& centre : restraints.centres) centre = file_.vector();
        file_.skip("v", std::ssize(restraints.centres));  // the B state
        file_.skip("r");                                  // shake-tol
    }

    // False if the file can be read no further.
    bool freeEnergy() {
        constexpr int kComponents = 7;
        if (file_.integer() != 0) {
            set("free-energy", "yes");
            altered("free-energy perturbation or decoupling");
        }
        file_.skip("idd");  // init-lambda-state, init-lambda, delta-lambda
        const int32_t lambdas = file_.integer();
        for (int component = 0; component < kComponents && lambdas > 0; component++) {
            file_.skip("d", lambdas);      // fep-lambdas, mass-lambdas and so on
            file_.skip("b", kComponents);  // which of them have a dH/dl of their own
        }
        file_.skip("rirrb");                              // sc-alpha, sc-power, sc-r-power, sc-sigma, sc-coul
        file_.skip("iiiidi");                             // nstdhdl, and five options of the dH/dl output
        if (file_.since(kTprGapsys)) file_.skip("irrr");  // sc-function, and three sc-gapsys options
        file_.skip("i");                                  // calc-lambda-neighbors
        return !stopsAt("simulated-tempering", file_.flag()) && !stopsAt("free-energy", file_.flag());
    }

    void algorithms() {
        // Distance and orientation restraints are refused with their terms.
        file_.skip("iibrri");  // disre, disre-weighting, disre-mixed, disre-fc, disre-tau, nstdisreout
        file_.skip("rri");     // orire-fc, orire-tau, nstorireout
        file_.skip("r");       // emstep
        real("emtol");
        file_.skip("bir");   // shake-sor, niter, fcstep
        file_.skip("iiri");  // constraint-algorithm, lincs-order, lincs-warnangle, lincs-iter
        file_.skip("r");     // bd-fric
        set("ld-seed", std::to_string(uint32_t(file_.longInteger())));  // one that grompp drew may be negative
        set("deform", reals(9));
        real("cos-acceleration");
        file_.skip("iiiirrrr");  // userint1 to userint4, userreal1 to userreal4
    }

    // Its groups have no names in the file, so they get some here.
    void pull() {
        set("pull", "yes");
        const int32_t groups = file_.count(12, "the number of pull groups");
        const int32_t coordinates = file_.count(32, "the number of pull coordinates");
        set("pull-ncoords", std::to_string(coordinates));
        file_.skip("rr");  // pull-cylinder-r and pull-constr-tol, whose kinds of pulling are refused
        pullOutput("pull-print-com");
        file_.skip("b");  // pull-print-ref-value, which pull.csv always has
        pullOutput("pull-print-components");
        integer("pull-nstxout");
        integer("pull-nstfout");
        if (file_.since(kTprPullReference))
            file_.skip("b");  // pull-pbc-ref-prev-step-com, which the engine always does
        for (int32_t group = 0; group < groups; group++) {
            std::vector<int32_t> atoms(file_.count(4, "the size of a pull group"));
            for (int32_t& atom : atoms) atom = file_.index(run_.coordinates.positions.size(), "a pulled atom");
            const std::string weights = reals(file_.count(4, "the number of weights"));
            const int64_t pbcAtom = file_.integer();  // from 0; -1 for a single atom, and for cosine weighting
            if (group == 0) continue;                 // the origin
            const std::string name = fmt::format("pull-group{}", group);
            if (atoms.size() > 1) set(name + "-pbcatom", std::to_string(pbcAtom < 0 ? -1 : pbcAtom + 1));
            run_.topology.groups[name] = std::move(atoms);
            set(name + "-name", name);
            if (!weights.empty()) set(name + "-weights", weights);
        }
        for (int32_t coordinate = 1; coordinate <= coordinates; coordinate++)
            pullCoordinate(fmt::format("pull-coord{}-", coordinate));
        if (!file_.since(kTprPullAverage)) return;
        pullOutput("pull-xout-average");
        pullOutput("pull-fout-average");
    }

    void pullOutput(const std::string& name) {
        if (file_.flag()) set(name, "yes");
    }

    void pullCoordinate(const std::string& prefix) {
        const std::string type = choice(
            prefix + "type", "umbrella constraint constant-force flat-bottom flat-bottom-high external-potential");
        if (type == "external-potential") file_.string();
        const std::string geometry = choice(prefix + "geometry",
                                            "distance direction cylinder direction-periodic direction-relative angle "
                                            "dihedral angle-axis transformation");
        std::string groups, axes;
        for (int32_t left = file_.count(4, "the number of pull groups"); left > 0; left--)
            groups += fmt::format("{} ", file_.integer());
        for (int d = 0; d < 3; d++) axes += file_.integer() != 0 ? "Y " : "N ";
        set(prefix + "groups", groups);
        set(prefix + "dim", axes);
        if (file_.since(kTprPullExpression)) file_.string();
        file_.skip("v");  // origin, which only a refused pull from a fixed point has
        set(prefix + "vec", reals(3));
        if (geometry == "distance") forget(prefix + "vec");
        file_.skip("b");  // grompp has already added the starting value to init
        for (const char* name : {"init", "rate", "k"}) real(prefix + name);
        file_.skip("r");  // kB, of the B state
    }

    bool anyIntegers(int64_t count) {
        bool any = false;
        for (int64_t i = 0; i < count; i++) any |= file_.integer() != 0;
        return any;
    }

    void groups() {
        const int32_t temperatureGroups = file_.count(20, "the number of temperature groups");
        file_.skip("i");  // nh-chain-length
        const bool accelerates = !file_.since(kTprNoAcceleration) || file_.since(kTprAccelerationAgain);
        const int64_t accelerated = accelerates ? file_.count(12, "the number of accelerated groups") : 0;
        const int64_t frozen = file_.count(12, "the number of frozen groups");
        const int64_t energies = file_.count(4, "the number of energy groups");
        file_.skip("r", temperatureGroups);  // their degrees of freedom
        set("ref-t", reals(temperatureGroups));
        set("tau-t", reals(temperatureGroups));
        if (anyIntegers(3 * frozen)) set("freezegrps", "yes");
        set("accelerate", reals(3 * accelerated));
        if (anyIntegers(energies * energies)) set("energygrp-excl", "yes");

        std::string kinds, counts, times, temperatures;
        std::vector<int32_t> points(temperatureGroups);
        for (int32_t group = 0; group < temperatureGroups; group++) kinds += nameOf("no single periodic") + " ";
        for (int32_t& count : points) count = file_.count(8, "the number of annealing points");
        for (const int32_t count : points) {
            counts += fmt::format("{} ", count);
            times += reals(count) + " ";
            temperatures += reals(count) + " ";
        }
        if (!trim(times).empty()) {
            set("annealing", kinds);
            set("annealing-npoints", counts);
            set("annealing-time", times);
            set("annealing-temp", temperatures);
        }
    }

    // Newer modules keep their options in a tree. One option of each turns it on, and the others are then moot.
    void modules(std::string_view parent, int depth) {
        const Fields known = split(
            "applied-forces electric-field density-guided-simulation qmmm-cp2k colvars nnpot fast-multipole-method "
            "fmm");
        std::string field;  // the four numbers of an axis of the electric field
        for (int32_t left = file_.count(5, "the number of a module's options"); left > 0; left--) {
            const std::string_view key = file_.string();
            if (depth < 2 && std::ranges::count(known, key) == 0)
                file_.location().fail("holds options of the unknown module '{}'; use a released GROMACS", key);
            const double value = valueOf(key, depth);
            if (key == "E0" || key == "omega" || key == "t0" || key == "sigma") field += file_.textOf(value) + " ";
            if (key == "sigma" && parent.size() == 1) set(fmt::format("electric-field-{}", parent), field);
            if (value == 0) continue;
            if (key == "active" || key == "backend") set(fmt::format("{}-{}", parent, key), "yes");
            if (key == "active" && parent == "qmmm-cp2k") altered("QM/MM");
            if (key == "active" && parent == "nnpot") altered("a neural-network potential");
        }
    }

    // Reads one value of that tree, as a number that is 0 for an option that is off.
    double valueOf(std::string_view key, int depth) {
        constexpr int kMaxDepth = 16;
        if (depth > kMaxDepth) file_.damaged("a module's options");
        switch (file_.byte()) {
            case 'O': modules(key, depth + 1); return 0;
            case 'A':
                for (int32_t left = file_.count(2, "the length of a list"); left > 0; left--) valueOf(key, depth + 1);
                return 0;
            case 's': return file_.string() != "inactive";
            case 'b': return file_.flag();
            case 'i': return file_.integer();
            case 'l': return file_.longInteger() != 0;
            case 'f': return file_.singleReal();
            case 'd': return file_.doubleReal();
            default: file_.damaged("a module's option");
        }
    }

    TprFile& file_;
    RunInput& run_;
};

}  // namespace

void readTprSettings(TprFile& file, RunInput& run, TprRestraints& restraints) {
    SettingsReader(file, run).read(restraints);
}

}  // namespace tallymd::input
