tallymd_module(model fmt::fmt Eigen3::Eigen)
