# Stage 2 of 3, after minimise.yaml: 100 ps in which the solvent and the box settle round the restrained protein.
system:
  topology: ../inputs/small.top
  coordinates: ../out/minimise/final.gro
  defines: [POSRES]                     # the topology's position restraints, anchored at these coordinates

nonbonded:
  cutoff: 1.0
  dispersion_correction: true
constraints:
  bonds: h-bonds

dynamics:
  steps: 50000
  timestep: 0.002
  initial_temperature: 300              # draws velocities
  seed: 1

# A short time constant quickly supplies the heat that a minimised structure takes up.
thermostat: {type: v-rescale, temperature: 300, tau: 0.1, interval: 10}
# For a membrane in the xy plane, add `coupling: semi-isotropic`.
barostat: {type: c-rescale, pressure: 1.0, tau: 2.0, interval: 20}

output:
  directory: out/equilibrate
  energy_interval: 500                  # see in energy.csv that the density has levelled off
