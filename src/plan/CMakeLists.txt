tallymd_module(plan tallymd_model fmt::fmt Eigen3::Eigen)
