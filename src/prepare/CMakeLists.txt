tallymd_module(prepare tallymd_plan)
