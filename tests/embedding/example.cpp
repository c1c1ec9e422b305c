#include <tallymd/tallymd.h>

#include <iostream>

int main(int, char** words) {
    tallymd::Simulation simulation(words[1]);
    simulation.step(100);
    std::cout << "step " << simulation.currentStep() << ": " << simulation.energies().at("potential") << " kJ/mol\n";
    simulation.saveCheckpoint("example.ckpt");
}
