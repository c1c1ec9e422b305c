# stored/ holds 20 steps of this config from version 1.1, which put the centre of `shuffled` in the water, counted its
# repeated atom once, and took the default `start` from conf.gro.
system: {topology: topol.top, coordinates: conf.gro, index: index.ndx, replica_coordinates: [conf.gro, moved.gro]}
nonbonded: {cutoff: 1.0}
dynamics: {steps: 20, timestep: 0.02, com_interval: 0}
output: {directory: stored, pull_interval: 20, energy_interval: 100}
pull: [{groups: [shuffled, drug], axes: z, force_constant: 100}]
