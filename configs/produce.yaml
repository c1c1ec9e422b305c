# Stage 3 of 3, after equilibrate.yaml: 10 ns without restraints. With --resume, one command starts it and continues it.
system:
  topology: ../inputs/small.top
  coordinates: ../out/equilibrate/state.ckpt   # positions, velocities and box in full precision
  # For twice the rate, set this in every stage, and use a timestep of 0.004.
  # hydrogen_mass: 3.024

nonbonded:
  cutoff: 1.0
  dispersion_correction: true
constraints:
  bonds: h-bonds

dynamics:
  steps: 5000000
  timestep: 0.002
  seed: 2

thermostat: {type: v-rescale, temperature: 300, tau: 1.0}
barostat: {type: c-rescale, pressure: 1.0, tau: 5.0}

accumulation: fixed                     # repeats bit for bit, also across restarts

output:
  directory: out/produce
  energy_interval: 5000
  trajectory: traj.xtc
  trajectory_interval: 5000             # 10 ps
  checkpoint_minutes: 15
