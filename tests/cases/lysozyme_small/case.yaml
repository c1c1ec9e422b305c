system:
  topology: ../../../inputs/small.top
  coordinates: ../../../inputs/small.gro.gz
nonbonded:
  cutoff: 1.0
  electrostatics: pme
  lj_modifier: potential-shift
  coulomb_modifier: potential-shift
  dispersion_correction: true
pme:
  splitting: gaussian
  tolerance: 1.0e-5
  grid: [60, 60, 60]
  order: 4
constraints:
  bonds: h-bonds
