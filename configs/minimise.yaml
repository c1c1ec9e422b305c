# Stage 1 of 3: relax a freshly solvated box. The stages are meant to be copied and edited. To try them as they are:
#
#   tallymd run configs/minimise.yaml
#   tallymd run configs/equilibrate.yaml
#   tallymd run configs/produce.yaml --resume
#
# Run them from the folder above configs/: input paths are relative to the config, and output to the working folder.
system:
  topology: ../inputs/small.top         # from pdb2gmx, CHARMM-GUI, acpype or tleap
  coordinates: ../inputs/small.gro.gz   # from gmx solvate and genion, or tleap

# Keep these the same in all stages. CHARMM wants a cutoff of 1.2, `lj_modifier: force-switch`,
# `switch_distance: 1.0` and no dispersion correction.
nonbonded:
  cutoff: 1.0
  dispersion_correction: true
constraints:
  bonds: h-bonds

minimize:
  max_force: 1000                       # kJ/mol/nm: low enough for dynamics to start
  max_steps: 5000
dynamics:
  steps: 0                              # minimise only

output:
  directory: out/minimise
